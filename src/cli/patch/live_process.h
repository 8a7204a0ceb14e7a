/* A running process and all the code that it holds now, for `dump` and `patch`. */
#pragma once

#include "runtime/host.h"

struct live_process {
    struct runtime_options options;
    struct runtime_host *host;
    struct runtime_process *process;
    char *warning; /* the first, which may explain why some code is not there; or NULL */
};

/* Start with all zeros. */
bool live_process_open(struct live_process *live, const char *pid_text, GError **error);
void live_process_clear(struct live_process *live);

/* Lets the process go, and adds to an error on missing code what the runtimes warn of. Returns
 * false. */
bool live_process_explain(struct live_process *live, GError **error);
