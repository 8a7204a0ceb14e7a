/*
 * Holds a process tree under ptrace, with all their threads, and passes their signals on.
 * Unlike target/stop/stopper.h it stays attached, since any thread may reach a trap at any time.
 * Everything must be called from one thread, which has SIGCHLD blocked.
 */
#pragma once

#include "cover/live/traps.h"

struct traced_process {
    pid_t pid;
    struct traps traps;
    bool is_held;                    /* its threads stay stopped until tracer_release() */
    bool is_at_hook, is_at_jit_hook; /* then it is held too */
    bool has_own_trap;               /* it is held, and about to get a SIGTRAP of its own */
    bool has_generated_code;         /* with traps in it */
    bool has_ended;
    void *state;
};

/* None of these may call the tracer. */
struct tracer_listener {
    /* `parent` is NULL after an exec, and for the first process. It is then held at a hook. */
    void (*began)(void *context, struct traced_process *process, struct traced_process *parent);
    void (*ended)(void *context, struct traced_process *process, enum runtime_end end);
    void *context;
};

struct tracer {
    struct tracer_listener listener;
    GHashTable *threads;
    GPtrArray *processes;
    uint64_t next_poll;
    pid_t first_pid;
    bool has_first_ended;
    int first_status;          /* as a shell gives it */
    unsigned privileged_count; /* of the programs that were let go to keep their rights */
    struct trap_log *log;
};

void tracer_init(struct tracer *tracer, struct tracer_listener listener, struct trap_log *log);

/* Takes hold of a process. One that `is_running` begins at once; else it does when it execs. */
bool tracer_seize(struct tracer *tracer, pid_t pid, bool is_running, GError **error);

/* Deals with some of what has happened, and frees ended processes. False if nothing had. */
bool tracer_serve(struct tracer *tracer);

enum tracer_hold {
    /* Enough for the code of files, which only we change. Sleepers may wake and run meanwhile. */
    HOLD_RUNNING,
    HOLD_ALL,
};

/* Stops threads, with no trap of ours on its way to any. False if the process has ended. */
bool tracer_hold(struct tracer *tracer, struct traced_process *process, enum tracer_hold which);
void tracer_release(struct tracer *tracer, struct traced_process *process);

/*
 * Takes every trap out, lets all go, and frees the rest. The calling thread must then end, which is
 * the only way to detach from a sleeping thread without breaking its call.
 */
void tracer_leave(struct tracer *tracer);
