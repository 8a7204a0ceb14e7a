/* One look at a live process, with all the code that it holds. */
#pragma once

#include "runtime/host.h"

struct look {
    struct runtime_options options;
    struct runtime_host *host;
    struct runtime_process *process;
    char *warning; /* the first, which may explain why some code is not there; or NULL */
};

/* Start with all zeros. */
bool look_begin(struct look *look, const char *pid_text, GError **error);
void look_clear(struct look *look);

/* Ends the look, and adds to an error on missing code what the runtimes warn of. Returns false. */
bool look_explain(struct look *look, GError **error);
