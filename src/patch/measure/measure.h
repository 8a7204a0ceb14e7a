/* Judges an edit in a live process, by running it and its control in turns. */
#pragma once

#include "patch/measure/ratio.h"
#include "patch/patch.h"
#include <signal.h>

enum {
    MEASURE_HZ = 8000
};

struct measure_request {
    const struct patch_job *job;
    struct runtime_process *process;
    const GPtrArray *versions;
    uint64_t duration;
    const sigset_t *enders; /* blocked signals that end it early */
};

/* It ends with the original in place. The outcome has the edit's plan. */
bool measure_edit(const struct measure_request *request, struct patch_outcome *outcome,
                  struct ratio *ratio, GError **error);
