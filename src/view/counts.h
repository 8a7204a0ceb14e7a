/* The columns that a profile's events give to a table: their counts, and ratios between them. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

struct counts_column {
    char heading[64];
    int width;
    size_t event;
    size_t per;   /* for a ratio, the event that it is divided by */
    double scale; /* for a ratio, what it is then multiplied by; else 0 */
};

struct counts_columns {
    const struct profile *profile;
    size_t count;
    struct counts_column columns[2 * PROFILE_MAX_EVENTS];
};

/* A clock that paces the samples gets none, since it is the time that tables show anyway. */
struct counts_columns counts_columns(const struct profile *profile);

/* Each cell starts with a space. `counts` has one for each event, or is NULL for blank cells. */
void counts_append_headings(const struct counts_columns *columns, GString *row);
void counts_append_cells(const struct counts_columns *columns, const uint64_t *counts,
                         GString *row);

/* "1,200 cycles, 2,400 instructions, 2.00 IPC"; "" if there are no columns. */
char *counts_describe(const struct profile *profile, const uint64_t *counts);

/* An object from each event's name to its count, and each ratio's heading to its value. */
json_t *counts_json(const struct profile *profile, const uint64_t *counts);

/* A new array of the counts of each stack's own samples; NULL if the profile has no events. */
uint64_t *counts_by_stack(const struct profile *profile);

static inline void counts_add(const struct profile *profile, uint64_t *sums, const uint64_t *counts)
{
    for (size_t i = 0; i < profile->events->len; i++)
        sums[i] += counts[i];
}
