/*
 * The processes that a recording starts from: a command that we launch, or some that already run.
 * Their descendants are recorded too.
 */
#pragma once

#include "profile/origin.h"
#include "runtime/host.h"
#include "target/launch.h"

struct target_set {
    GArray *targets;      /* of struct target */
    GArray *pids;         /* the same, as pid_t */
    size_t named_count;   /* the rest are their descendants */
    char **command;       /* NULL if they were found */
    struct launch launch; /* of the command; see launch_release() */
    GStringChunk *texts;
};

void target_set_init(struct target_set *set);
void target_set_clear(struct target_set *set);

/* Adds the process that has this thread, unless it is there already. */
bool target_set_find(struct target_set *set, pid_t tid, GError **error);

void target_set_add_descendants(struct target_set *set);

/* Lets the runtimes adjust the command, and forks a child that waits to run it. */
bool target_set_prepare(struct target_set *set, char **command, const sigset_t *signal_mask,
                        struct runtime_host *host, bool samples_allocations, GError **error);

/* Fills in the command, the program, the directory and the user. The set keeps those texts. */
void target_set_describe(struct target_set *set, struct profile_info *info);

/* Whether all that were named have. `status` is as a shell gives it, or 0 if they were found. */
bool target_set_has_ended(const struct target_set *set, int *status);
