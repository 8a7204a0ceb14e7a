/* What `patch --measure` prints. */
#pragma once

#include <jansson.h>

#include "patch/measure/measure.h"

void measure_report_print(const char *function, const char *tier, const struct ratio *ratio);
json_t *measure_report_json(const struct ratio *ratio);
