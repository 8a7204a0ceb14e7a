/* Choosing which of a profile's streams the views show. */
#pragma once

#include "profile/profile.h"

/* The id of the stream of that name, or 0. */
uint16_t profile_find_stream(const struct profile *profile, const char *name);

/* Events, states, rates and losses are the main stream's, so they go. */
void profile_choose_stream(struct profile *profile, uint16_t id);

/* For a recording that sampled no time, chooses its first other stream. */
void profile_choose_default_stream(struct profile *profile);

/* NULL while the main one is chosen. */
const struct profile_stream *profile_chosen_stream(const struct profile *profile);

bool profile_shows_stream(const struct profile *profile, const char *name);

/* Calls `visit` with a copy of the profile that shares its tables, and shows another stream. */
bool profile_visit_stream(const struct profile *profile, uint16_t id,
                          bool (*visit)(const struct profile *profile, void *context),
                          void *context);
