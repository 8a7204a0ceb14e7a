/*
 * Tells whether a new process descends from the program, when its parent ended before we saw it.
 *
 * The kernel then keeps no link to the program. To be a subreaper, or to hand down a mark, would
 * change what the program sees, and cannot be done for one that already runs. So we go by evidence.
 * All of this must hold:
 *
 * - Its present parent is an ancestor of the program, and did not make it.
 * - One of the program's processes ended as it was born.
 * - It has the program's cgroup, and a session and process group that are the program's or new.
 * - Such ends are rare, or no shell above the program lost a child at the same moment.
 *
 * The first is enough for a fork: one that has the same program as a member, at the same addresses.
 */
#pragma once

#include "sampler/batch.h"
#include "sampler/ptrace/new_tasks.h"
#include "target/task.h"

struct orphans *orphans_create(void);
void orphans_destroy(struct orphans *orphans);

void orphans_add_program(struct orphans *orphans, pid_t program);

/* Call it at each scan, before asking about any new task. */
void orphans_poll_ancestors(struct orphans *orphans, bool has_new_tasks);

/* Call it at each scan for each of the program's processes. */
void orphans_note_member(struct orphans *orphans, pid_t pid, const struct task_status *status);

/* One of those has ended, or has waited for a child. */
void orphans_note_end(struct orphans *orphans);

/* Whether it is the program's. If only the last condition fails, this adds a warning, once. */
bool orphans_claim(struct orphans *orphans, const struct new_task *new_task,
                   const struct task_status *status, bool is_fork, struct batch *batch);
