/*
 * Records a program. Three threads of its own collect samples, unwind them, and name and write
 * them, so the caller's thread is free to wait for signals. Block those before starting.
 */
#pragma once

#include <signal.h>

#include "base/files/output_file.h"
#include "profile/profile.h"
#include "profile/quality.h"
#include "record/series.h"
#include "runtime/host.h"
#include "sampler/events/counters.h"

struct recorder_options {
    char **command;              /* to launch; or NULL, to attach to `pid` */
    const sigset_t *signal_mask; /* for the command */
    pid_t pid;
    uint32_t hz;
    bool is_paused;
    bool follows_regions; /* the program's own calls resume and pause it */
    bool is_wall;
    const char *engine;                 /* NULL for the best that works */
    const char *focus;                  /* may be NULL */
    const struct counter_set *counters; /* may be NULL */
    struct runtime_options runtimes;

    /* NULL to write nothing. It is committed once the program runs, and not before. */
    struct output_file *output;
    const struct series *series; /* NULL, or how to go on when `output` is long enough */

    /* If set, it is told of each generated function, on the thread that unwinds. */
    void (*on_code)(void *context, struct runtime_process *process, struct code *code);
    void (*on_batch)(void *context); /* likewise, after each round of asking the runtimes */
    void (*on_process)(void *context, struct runtime_process *process); /* then, for each */
    void *context;
};

struct recorder_status {
    struct profile_totals totals;
    uint64_t samples;             /* before the focus */
    const char *engine;           /* its name */
    struct quality_counts stacks; /* known once it has finished */
};

/* On failure the command has not run. What `options` points at must outlive the recorder. */
struct recorder *recorder_start(const struct recorder_options *options, GError **error);

/* NULL, or a line that says why a lesser engine is at work. */
const char *recorder_notice(const struct recorder *recorder);

/* If so, SIGCHLD must stay blocked, and the caller should not wait for it. */
bool recorder_needs_sigchld(const struct recorder *recorder);

void recorder_set_paused(struct recorder *recorder, bool is_paused);
/* Waits until the threads have got past this moment, or until the deadline. */
void recorder_catch_up(struct recorder *recorder, uint64_t deadline);
struct recorder_status recorder_status(struct recorder *recorder);
pid_t recorder_pid(const struct recorder *recorder);

/* Whether the program has ended. `status` is as a shell gives it, or 0 if we attached. */
bool recorder_program_has_ended(const struct recorder *recorder, int *status);

/* Whether writing has failed, so that there is no point in going on. */
bool recorder_has_failed(const struct recorder *recorder);

/* Stops sampling and completes the recording. The program may run on. */
bool recorder_finish(struct recorder *recorder, GError **error);

/* After finishing: strings that the user should see. */
const GPtrArray *recorder_warnings(const struct recorder *recorder);

void recorder_destroy(struct recorder *recorder);

DEFINE_AUTO(recorder, recorder_destroy)
