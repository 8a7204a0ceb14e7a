/*
 * Gives every thread of a running process its events exactly once, while threads come and go.
 *
 * A new thread inherits what its creator has at that moment. One that is made while we are still
 * opening its creator's events gets only some. We then close those, which takes them from every
 * thread that inherited them, and open them again for each.
 */
#pragma once

#include "sampler/batch.h"
#include "sampler/perf/events.h"

struct perf_attach {
    struct perf_events *events;
    pid_t pid;
    struct batch *early;               /* gets what the rings hold meanwhile, and any warning */
    void (*read_rings)(void *context); /* into `early` */
    void *context;
};

bool perf_attach_threads(const struct perf_attach *attach, GError **error);
