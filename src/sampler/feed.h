/*
 * A thread that does nothing but empty a sampler, so that the kernel's small buffers never wait for
 * a symbol table or a disk. If the consumer falls far behind, samples are dropped and counted.
 */
#pragma once

#include "sampler/sampler.h"

struct feed *feed_start(struct sampler *sampler);

/* Collects one last batch. Any thread may call it. */
void feed_stop(struct feed *feed);

/*
 * The next batch, which is valid until the next call. NULL at `deadline` (0: none), and after the
 * last batch, when it sets *has_ended.
 */
const struct batch *feed_next(struct feed *feed, uint64_t deadline, bool *has_ended);

void feed_destroy(struct feed *feed);
