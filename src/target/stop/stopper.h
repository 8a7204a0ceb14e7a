/*
 * Stops a thread by ptrace, and lets it go on as if nothing had happened.
 *
 * A thread is traced only from stopper_interrupt() to stopper_resume(). Between stops its signals
 * and job control are none of our business, and if we die during one the kernel resumes it. All
 * calls for one thread must come from one thread of ours. To hold several at once, interrupt them
 * all and then await each.
 *
 * A system call that the stop breaks is taken up again: see target/stop/broken_call.h.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "target/stop/broken_call.h"

enum {
    STOPPER_MAX_WORDS = 64
};

struct stopper {
    pid_t tid;
    const struct call_abi *abi;
    bool may_be_waiting; /* so that it is worth reading /proc before it is stopped */

    /* Once it is stopped. */
    uint64_t words[STOPPER_MAX_WORDS]; /* its general registers */
    int signal;                        /* that it gets when it goes on, or 0 */
    struct broken_call call;

    /* Private. */
    size_t words_size;
    bool is_our_child;
};

enum stopper_result {
    STOPPER_DONE,
    STOPPER_GONE,    /* the thread has ended */
    STOPPER_REFUSED, /* `error` is set */
    STOPPER_LATE,    /* it will stop when it leaves the kernel: await it again, or exit */
};

/*
 * Ctrl-Z would leave the threads that we hold stopped, so this makes it wait until the mask that it
 * returns is restored. Threads that the caller starts inherit that.
 */
sigset_t stopper_defer_suspension(void);

/* Asks it to stop. Fill in the first three fields, and zero the rest. */
enum stopper_result stopper_interrupt(struct stopper *thread, GError **error);

/* Waits for at most `patience` nanoseconds, and reads the registers. It is never refused. */
enum stopper_result stopper_await(struct stopper *thread, uint64_t patience);

/* Gives the stopped thread `words` as its registers. */
bool stopper_write_registers(const struct stopper *thread);

/* False if it was killed meanwhile. Until it is awaited again, its process then cannot end. */
bool stopper_resume(struct stopper *thread);

/* Resumes it, and if it was killed meanwhile, lets its process end. */
void stopper_release(struct stopper *thread);

/*
 * A thread that executes takes the id of its process. If one that seems gone has done so, this
 * interrupts it under that id and returns true. We must not be holding the first thread.
 */
bool stopper_follow_exec(struct stopper *thread, pid_t pid);

/* If a thread that we hold has ended, lets its process go on. Any thread of ours may call it. */
void stopper_reap_if_ended(pid_t tid);

enum stopper_trap {
    STOPPER_TRAP_NONE,
    STOPPER_TRAP_RUN,  /* it ran a trap instruction, and stopped for us before it heard of that */
    STOPPER_TRAP_SENT, /* by a program, so the thread may have it blocked */
};

/* Whether a SIGTRAP is on its way to the stopped thread. */
enum stopper_trap stopper_queued_trap(const struct stopper *thread);

/*
 * For a tracer that stays attached and waits for its stops itself, the steps that keep a system
 * call whole. The first comes before it interrupts a thread, the next two at a stop, and the last
 * before it lets the thread go on with `signal`.
 */
void stopper_note_call(struct stopper *thread);
bool stopper_read_registers(struct stopper *thread);
bool stopper_take_call(struct stopper *thread); /* true if it ignores its `signal` */
void stopper_yield_to_handler(struct stopper *thread);

/* Why a PTRACE_SEIZE has just failed: STOPPER_GONE, or STOPPER_REFUSED with the cure. */
enum stopper_result stopper_explain_refusal(pid_t tid, GError **error);
