/* Follows a program from its start, and edits the file's function each time that it is compiled. */
#pragma once

#include "patch/patch.h"

struct patch_watch {
    const struct patch_job *job;
    void (*applied)(void *context, const struct patch_outcome *outcome);
    void (*say)(void *context, const char *line);
    void *context;

    unsigned applications;
    bool has_met_tier; /* the function was compiled in the file's tier */
    char *other_tier;  /* the last in which it was otherwise; or NULL */

    /* Private. */
    GArray *versions;
    GHashTable *native_files;
    unsigned differences_shown;
};

/* Fill in the first four fields, and zero the rest. */
void patch_watch_init(struct patch_watch *watch);
void patch_watch_clear(struct patch_watch *watch);

/* These take the calls of a sink of the recorder. The context is the watch. */
void patch_watch_load(void *context, struct runtime_process *process, struct code *code,
                      bool is_late);
void patch_watch_visit(void *context, struct runtime_process *process);
