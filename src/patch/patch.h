/* Applies a file to a live process, or takes its edit out again. */
#pragma once

#include "patch/plan/plan.h"

struct patch_job {
    const struct patch_file *file;
    bool is_check; /* plan, and change nothing */
    struct plan_options options;
};

struct patch_outcome {
    struct subject *subject; /* as it was found */
    struct patch_plan *plan; /* NULL after a revert */
};

void patch_outcome_clear(struct patch_outcome *outcome);

/* Whether the code is a version of the file's function. */
bool patch_names(const struct patch_file *file, const struct code *code);

/* All such code in a process, in an array that owns it. */
GPtrArray *patch_find_versions(const struct patch_file *file,
                               const struct runtime_process *process);

/* Edits the one of `versions` that matches the file and is in use. */
bool patch_apply(const struct patch_job *job, struct runtime_process *process,
                 const GPtrArray *versions, struct patch_outcome *outcome, GError **error);

/* The outcome has no subject if the code had no edit. */
bool patch_revert(const struct patch_job *job, struct runtime_process *process, struct code *code,
                  struct patch_outcome *outcome, GError **error);
