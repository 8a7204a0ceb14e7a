/*
 * For a V8 whose memory we cannot read: options in NODE_OPTIONS that have it describe its code in
 * perf's files. Another adapter reads those. The ones that are on our account are removed.
 */
#pragma once

#include "runtime/runtime.h"

#define NODE_FLAGS "node.flags"

/* Whether the user has chosen this way. */
bool node_flags_are_wanted(const struct runtime_host *host);

void node_flags_add(struct runtime_host *host, struct runtime_launch *launch);

/* What one process writes because of our options. */
struct node_files {
    bool has_map, has_dump, has_logs;
    int folder; /* where the last two are, or -1 */
};

struct node_files node_files_find(const struct runtime_process *process);
void node_files_claim(const struct node_files *files, struct runtime_process *process);
void node_files_remove(struct node_files *files, const struct runtime_process *process);
