/* What `info` says of wall time, counted events and a focus. */
#pragma once

#include <jansson.h>

#include "profile/summary.h"
#include "view/ink.h"

/* A line for each that the profile has. */
void info_modes_print(const struct ink *ink, const struct profile *profile,
                      const struct profile_summary *summary);

json_t *info_modes_states_json(const uint64_t by_state[THREAD_STATE_COUNT]);

void info_modes_add_json(json_t *info, const struct profile *profile,
                         const struct profile_summary *summary);
