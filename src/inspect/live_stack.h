/*
 * One thread's stack, now. A blocked thread is read without stopping it wherever that is enough, or
 * a stop would disturb its system call. Others are stopped for as long as the walk takes.
 */
#pragma once

#include "runtime/host.h"

enum live_stack_result {
    LIVE_STACK_WHOLE,
    LIVE_STACK_TRUNCATED,
    LIVE_STACK_GONE,
    LIVE_STACK_FAILED, /* `error` is set */
};

/* Fills an array of struct unwind_frame, which are valid until the process is next advanced. */
enum live_stack_result live_stack_read(struct runtime_process *process, pid_t tid, GArray *frames,
                                       GError **error);
