/* Whether a stopped thread will come back to some code, from a call or a signal handler. */
#pragma once

#include "runtime/host.h"
#include "target/stop/stopper.h"

struct code_zone {
    bool (*holds)(const void *context, uint64_t address);
    const void *context;
    /* 0, or an address that only a call may come back to: HotSpot decodes a poll on its return. */
    uint64_t edge;
};

/* It keeps copies of the stacks. */
struct frame_finder *frame_finder_create(struct runtime_process *process);
void frame_finder_destroy(struct frame_finder *finder);

/* The innermost frame does not count. */
bool frame_finder_search(struct frame_finder *finder, const struct stopper *thread,
                         struct code_zone zone);

/* For a thread that has run since. */
void frame_finder_forget(struct frame_finder *finder, const struct stopper *thread);

DEFINE_AUTO(frame_finder, frame_finder_destroy)
