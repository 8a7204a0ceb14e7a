/*
 * A thread that does nothing but empty a sampler, so that the kernel's small buffers never wait for
 * a symbol table or a disk. If the consumer falls far behind, samples are dropped and counted.
 */
#pragma once

#include "sampler/sampler.h"

struct collector *collector_start(struct sampler *sampler);

/* Collects one last batch. Any thread may call it. */
void collector_stop(struct collector *collector);

/* The next batch, which is valid until the next call. NULL after the last. */
const struct batch *collector_next(struct collector *collector);

void collector_destroy(struct collector *collector);
