/*
 * Records programs, and hands what it finds to sinks. Threads of its own collect samples and unwind
 * them, so the caller's thread is free to wait for signals. Block those before starting.
 */
#pragma once

#include <signal.h>

#include "record/sink.h"
#include "record/stream_set.h"
#include "runtime/host.h"
#include "sampler/events/counters.h"

struct recorder_options {
    char **command;              /* to launch; or NULL, to attach to `pids` */
    const sigset_t *signal_mask; /* for the command */
    const GArray *pids;          /* of pid_t */
    bool takes_children;         /* also those that they have already */
    bool is_system_wide;         /* every process, in the place of `pids` */

    uint32_t hz;
    bool is_paused;
    bool follows_regions; /* the program's own calls resume and pause it */
    bool is_wall;
    const char *engine;                 /* NULL for the best that works */
    const char *focus;                  /* may be NULL */
    const struct counter_set *counters; /* may be NULL */
    struct stream_options streams;
    bool is_muted; /* only those are sampled, and not time */
    struct runtime_options runtimes;

    const struct sink *sinks; /* it ends with a zeroed one; if none takes samples, none is taken */
};

struct recorder_status {
    struct profile_totals totals;
    uint64_t samples;   /* before the focus */
    const char *engine; /* its name */
    struct stream_set streams;
};

/* On failure the command has not run. What `options` points at must outlive the recorder. */
struct recorder *recorder_start(const struct recorder_options *options, GError **error);

/* NULL, or a line that says why a lesser engine is at work. */
const char *recorder_notice(const struct recorder *recorder);

/* If so, SIGCHLD must stay blocked, and the caller should not wait for it. */
bool recorder_needs_sigchld(const struct recorder *recorder);

/* Whether it may be holding a thread by ptrace, unless it is paused and has caught up. */
bool recorder_may_hold_threads(const struct recorder *recorder);

void recorder_set_paused(struct recorder *recorder, bool is_paused);
/* Waits until the threads have got past this moment, or until the deadline. */
void recorder_catch_up(struct recorder *recorder, uint64_t deadline);
struct recorder_status recorder_status(struct recorder *recorder);
/* Of the command. */
pid_t recorder_pid(const struct recorder *recorder);

/* Whether all targets have ended. `status` is as a shell gives it, or 0 if we attached. */
bool recorder_program_has_ended(const struct recorder *recorder, int *status);

/* Whether a sink has failed, so that there is no point in going on. */
bool recorder_has_failed(const struct recorder *recorder);

/* Stops sampling, and gives the sinks all that is left. The program may run on. */
void recorder_finish(struct recorder *recorder);

/* After finishing: strings that the user should see. */
const GPtrArray *recorder_warnings(const struct recorder *recorder);

void recorder_destroy(struct recorder *recorder);

DEFINE_AUTO(recorder, recorder_destroy)
