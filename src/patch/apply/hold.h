/* A process that is frozen for several changes of ours in a row. Our signals wait meanwhile. */
#pragma once

#include <signal.h>

#include "patch/apply/frame_finder.h"
#include "target/stop/freeze.h"

struct hold {
    struct runtime_process *process;
    struct freeze freeze;
    struct frame_finder *frames;
    sigset_t mask;
};

/* Zero it first. Whatever this returns, end with hold_clear(). */
bool hold_begin(struct hold *hold, struct runtime_process *process, GError **error);
void hold_clear(struct hold *hold);
