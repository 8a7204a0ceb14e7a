/* What `jitscope explain` prints. */
#pragma once

#include <jansson.h>

#include "view/explain/findings.h"
#include "view/ink.h"

void findings_print(const struct ink *ink, const struct profile *profile, const GArray *findings);
json_t *findings_json(const struct profile *profile, const GArray *findings);
