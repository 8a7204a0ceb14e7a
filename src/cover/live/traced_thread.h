/* One thread of cover/live/tracer.h, and what keeps its system calls whole while it stays traced.
 */
#pragma once

#include "target/stop/stopper.h"

enum {
    TRACED_CALL_STOP = SIGTRAP | 0x80
};

struct traced_thread {
    struct stopper stopper;
    struct traced_process *process;
    bool is_stopped;
    bool is_suspended; /* by job control */
    bool is_exiting;
    bool is_left_asleep; /* by the last hold */
    uint64_t hook;       /* that it stands on */

    /* Private. */
    struct task task;
    bool was_asleep;     /* since its last stop */
    bool was_suspended;  /* at its last stop */
    bool awaits_sigcont; /* it was suspended at the stop before that */
};

struct traced_thread *traced_thread_create(pid_t tid, struct traced_process *process);
void traced_thread_destroy(void *thread);

/*
 * A signal may break its call at any time, and by then it is too late to learn when that began. So
 * call this often. Returns whether it sleeps in a call.
 */
bool traced_thread_note_call(struct traced_thread *thread);

/* For every stop but TRACED_CALL_STOP. */
void traced_thread_note_stop(struct traced_thread *thread, bool is_suspended);
/*
 * Then, for a stop by an interrupt, or to deliver `signal`. Returns true if that was sent to the
 * whole process, which ignores it. Such a signal wakes one thread, but goes to the first that looks
 * for it, and the call of the woken one then fails without any stop.
 */
bool traced_thread_take_signal(struct traced_thread *thread, int signal);
void traced_thread_interrupt_if_woken(struct traced_thread *thread);

/* Lets it go on from a TRACED_CALL_STOP, which uses up an interrupt: `must_stop` repeats that. */
void traced_thread_pass_call(struct traced_thread *thread, bool must_stop);

void traced_thread_resume(struct traced_thread *thread);
