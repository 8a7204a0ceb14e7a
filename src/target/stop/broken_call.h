/*
 * Keeps a stop from showing in the system call that a thread was making.
 *
 * A stop is a signal to the kernel. Most calls restart by themselves, but some fail with EINTR, and
 * some return what they have done so far. While the thread is held, its registers are those of the
 * program's own call, set to run again if it has failed. When it goes on, it is sent through
 * target/stop/call_stub.h if it has only part of a timeout or of a transfer left.
 */
#pragma once

#include "target/stop/call_remainder.h"
#include "target/task.h"

/* Zero it at first. It may be kept from one stop of a thread to the next. */
struct broken_call {
    bool sees_all_signals; /* the thread is traced between its stops too */
    bool is_broken;        /* between the last two functions below */
    struct call_progress progress;

    /* Private. */
    uint64_t last_poll;
    struct sleep_note {
        struct task_call place; /* its sp is 0 if the thread was not in a call */
        struct task_schedule schedule;
        uint64_t began;
        int64_t switches;
    } note;
    struct waking_note {
        uint64_t runs; /* both are 0 unless the thread was runnable when we first met it */
        int64_t switches;
    } waking;
    uint64_t handled_sp; /* of the last call that we saw a handler end */

    struct call_exit exit; /* as the program would see it if we did nothing */
    bool is_final;         /* the stub had come to its end with that */
};

/*
 * Notes the call that the thread sleeps in, and since when, which none can tell once it is stopped.
 * Returns whether there is one.
 */
bool broken_call_note(struct broken_call *call, struct task *task);

/*
 * The first of these is for a stop, and the second for when the thread goes on. Both return whether
 * they have changed `words`. If a signal is due, the call ends as that signal would end it.
 */
bool broken_call_take(struct broken_call *call, const struct call_abi *abi, pid_t tid,
                      uint64_t *words, bool is_signal_due);
bool broken_call_resume(struct broken_call *call, const struct call_abi *abi, pid_t tid,
                        uint64_t *words, bool is_signal_due);
