/*
 * Stops a thread by ptrace, and lets it go on as if nothing had happened.
 *
 * A thread is traced only from stopper_interrupt() to stopper_resume(). Between stops its signals
 * and job control are none of our business, and if we die during one the kernel resumes it. All
 * calls for one thread must come from one thread of ours. To hold several at once, interrupt them
 * all and then await each.
 *
 * A stop disturbs some system calls even so: target/blocked.h says which.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    STOPPER_MAX_WORDS = 64
};

struct stopper {
    pid_t tid;
    bool (*restart_broken_call)(pid_t tid, uint64_t *words); /* from struct arch */

    uint64_t words[STOPPER_MAX_WORDS]; /* its general registers, once it is stopped */

    /* Private. */
    size_t words_size;
    int signal; /* that it was about to get */
    bool is_our_child;
};

enum stopper_result {
    STOPPER_DONE,
    STOPPER_GONE,    /* the thread has ended */
    STOPPER_REFUSED, /* `error` is set */
    STOPPER_LATE,    /* it will stop when it leaves the kernel: await it again, or exit */
};

/* Asks it to stop. Fill in the first two fields, and zero the rest. */
enum stopper_result stopper_interrupt(struct stopper *thread, GError **error);

/* Waits for at most `patience` nanoseconds, and reads the registers. It is never refused. */
enum stopper_result stopper_await(struct stopper *thread, uint64_t patience);

/* Gives the stopped thread `words` as its registers. */
bool stopper_write_registers(const struct stopper *thread);

/* False if it was killed meanwhile. Until it is awaited again, its process then cannot end. */
bool stopper_resume(const struct stopper *thread);

/* Resumes it, and if it was killed meanwhile, lets its process end. */
void stopper_release(struct stopper *thread);

/* Why a PTRACE_SEIZE has just failed: STOPPER_GONE, or STOPPER_REFUSED with the cure. */
enum stopper_result stopper_explain_refusal(pid_t tid, GError **error);
