/* The two ways in which `cover` works, and what they share. Both return its exit status. */
#pragma once

#include "base/files/output_file.h"
#include "cli/process/signal_relay.h"
#include "cover/live/trap_log.h"
#include "target/launch.h"

struct cover_job {
    char **command; /* or NULL, for `pid` */
    pid_t pid;
    uint64_t duration; /* 0: no limit */
    struct watch_options options;
    const char *path;
    struct output_file *file;
    sigset_t handled, original_mask;
};

int cover_job_trap(const struct cover_job *job, struct trap_log *log);
int cover_job_count(const struct cover_job *job);

bool cover_job_prepare_launch(const struct cover_job *job, struct launch *launch, GError **error);

/* Returns a signal that tells us to go, or 0. Those for a launched program are passed on. */
int cover_job_await_signal(const struct cover_job *job, struct signal_relay *relay,
                           uint64_t patience);

/* Commits the file unless there is an error, and says so. Returns whether it did. */
bool cover_job_finish(const struct cover_job *job, GError **error);

/* Waits for a launched program that still runs, unless we were told to go. */
int cover_job_await_status(const struct cover_job *job, struct signal_relay *relay, int stop);
