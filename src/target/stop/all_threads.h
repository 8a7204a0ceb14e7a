/* Takes hold of every thread of a process, although each may start others until we hold it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "target/stop/stopper.h"

struct thread_taker {
    bool (*holds)(void *context, pid_t tid);
    /* STOPPER_DONE, STOPPER_GONE if there is nothing to take, or STOPPER_REFUSED. */
    enum stopper_result (*take)(void *context, pid_t tid, GError **error);
    /* NULL, or what follows each round of taking, even one that was refused; `error` is then NULL.
     */
    bool (*end_round)(void *context, GError **error);
    void *context;
};

/* Lists the threads again and again, until a round finds none to take. */
bool all_threads_take(pid_t pid, struct thread_taker taker, GError **error);
