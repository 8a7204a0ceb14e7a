/* What rows.c shares with columns.c. */
#pragma once

#include "profile/recording/fields.h"
#include "profile/recording/format.h"
#include "profile/recording/rows.h"

/* The profile merges equal rows, so the file's ids are not its own. */
struct recording_rows {
    struct profile *profile;
    GPtrArray *strings;
    GArray *ids[RECORD_TYPE_COUNT];
    GArray *source_depths, *stack_depths; /* in frames, by the profile's ids */
    bool is_too_deep, has_renamed;
    struct sample_decoder decoder;
    struct recording_sample_counts samples;
};

static inline void add_id(struct recording_rows *rows, enum recording_record table, uint32_t id)
{
    g_array_append_val(rows->ids[table], id);
}

static inline uint32_t depth_of(const GArray *depths, uint32_t id)
{
    return id < depths->len ? g_array_index(depths, uint32_t, id) : 0;
}

/* Inlined calls multiply with depth, so a small file could hold a stack of billions of frames. */
static inline bool note_depth(struct recording_rows *rows, GArray *depths, uint32_t id,
                              uint32_t depth)
{
    if (id >= depths->len)
        g_array_set_size(depths, id + 1);
    g_array_index(depths, uint32_t, id) = depth;
    rows->is_too_deep |= depth > RECORDING_MAX_DEPTH;
    return !rows->is_too_deep;
}

static inline bool note_stack_depth(struct recording_rows *rows, uint32_t id)
{
    const struct profile_stack *stack = profile_stack(rows->profile, id);
    uint32_t own =
        depth_of(rows->source_depths, profile_location(rows->profile, stack->location)->source);
    return note_depth(rows, rows->stack_depths, id,
                      depth_of(rows->stack_depths, stack->caller) + MAX(own, 1));
}

void recording_read_locations(struct recording_rows *rows, struct cursor *cursor);
void recording_read_renames(struct recording_rows *rows, struct cursor *cursor);
void recording_read_stacks(struct recording_rows *rows, struct cursor *cursor);
void recording_check_samples(struct recording_rows *rows, enum recording_record type,
                             struct cursor *cursor);
