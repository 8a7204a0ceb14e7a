/* Names V8's frames. They all keep a frame pointer, so the unwinder steps over most by itself. */
#pragma once

#include "runtime/node/isolates.h"

#define V8_UNKNOWN_FUNCTION "[unknown JavaScript]"

/* Of stacks. */
struct v8_count {
    uint64_t count, last_time;
};

struct v8_walker {
    struct v8_isolates *isolates;
    struct code *unknown;
    struct v8_count stacks, unknown_while_running, unknown_after_end, unknown_by_layout;

    /* The registers of the last sample that was taken in code that may be V8's. */
    struct registers leaf;
    uint64_t leaf_time;
    pid_t leaf_tid;
};

void v8_walker_init(struct v8_walker *walker, struct v8_isolates *isolates);
void v8_walker_clear(struct v8_walker *walker);

/* The stack is as thread `tid` had it at `time`. That is the walk's own, except after a fork. */
enum unwind_step v8_walker_step(struct v8_walker *walker, struct unwind_walk *walk, pid_t tid,
                                uint64_t time);
