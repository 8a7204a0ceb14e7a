/* Why perf_event_open failed, in words that lead to the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns false. */
bool perf_refusal_explain(int error_number, GError **error);
