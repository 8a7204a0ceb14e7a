/* The one step that changes a process: all of it happens, with every thread stopped, or none. */
#pragma once

#include "runtime/edits/edit_record.h"
#include "runtime/host.h"

enum commit_result {
    COMMIT_DONE,
    COMMIT_OUTDATED, /* the process has moved on, so make a new plan */
    COMMIT_FAILED,
    COMMIT_OBSTRUCTED, /* it failed because a thread never left the code */
};

/* Replaces one edit of a function with another. Either may be NULL. Signals wait meanwhile. */
enum commit_result commit(struct runtime_process *process, const struct edit_record *outgoing,
                          struct edit_record *incoming, GError **error);
