/* What `patch` says of what it did, or would do. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "patch/patch.h"

/* One line on standard error; for a check, also the plan on `stream`. */
void patch_report_print(const struct patch_job *job, const struct patch_outcome *outcome,
                        FILE *stream);

json_t *patch_report_json(const struct patch_job *job, const struct patch_outcome *outcome);

/* Warns of the checks that the edit deletes. `plan` may be NULL. */
void patch_report_dangers(const struct patch_plan *plan);
