/* What `cover` is to watch. */
#pragma once

#include "runtime/runtime.h"

struct watch_choice {
    const char *const *only, *const *except; /* globs on names; either may be NULL */
};

struct watch_options {
    struct watch_choice choice;
    const char *const *libraries; /* globs on names or paths; may be NULL */
    bool skips_program;
    bool was_running;
    struct runtime_options runtimes;
    void (*warn)(void *context, const char *warning);
};

bool watch_options_is_program(const struct target *target, const char *path);

/* Whether a file of the process is wanted. The patterns that match it are added to `used`, if
 * given. */
bool watch_options_take_file(const struct watch_options *options, const struct target *target,
                             const char *path, GHashTable *used);
