/* Reads the rows that are many, and so are stored by column. */
#include "profile/recording/rows_state.h"

enum {
    MOST_COLUMNS = 4,
    CHECKED_AT_ONCE = 64,
};

static bool read_location(struct recording_rows *rows, struct cursor *columns)
{
    struct profile_location location = {
        .code = field_id(&columns[0], rows->ids[RECORD_CODE]),
        .offset = cursor_uleb(&columns[1]),
        .source = field_optional_id(&columns[2], rows->ids[RECORD_SOURCE]),
        .guessed = cursor_uleb(&columns[3]) & 1,
    };
    if (field_any_failed(columns, 4))
        return false;
    add_id(rows, RECORD_LOCATIONS, profile_intern_location(rows->profile, location));
    return true;
}

/* The row changes in place, so the stacks through it follow. Its old code is no version. */
static bool read_rename(struct recording_rows *rows, struct cursor *columns)
{
    struct profile *profile = rows->profile;
    uint32_t id = field_id(&columns[0], rows->ids[RECORD_LOCATIONS]);
    struct profile_location location = {
        .code = field_id(&columns[1], rows->ids[RECORD_CODE]),
        .offset = cursor_uleb(&columns[2]),
        .source = field_optional_id(&columns[3], rows->ids[RECORD_SOURCE]),
        .guessed = profile_location(profile, id)->guessed,
    };
    struct profile_code *old = profile_code(profile, profile_location(profile, id)->code);
    const struct profile_code *code = profile_code(profile, location.code);
    if (field_any_failed(columns, 4) || old->kind != CODE_NATIVE || code->kind != CODE_NATIVE)
        return false;
    if (old != code) {
        g_clear_pointer(&old->bytes, g_bytes_unref);
        old->function = old->size = 0;
    }
    uint32_t renamed = profile_intern_location(profile, location);
    *profile_location(profile, id) = *profile_location(profile, renamed);
    return rows->has_renamed = true;
}

static bool read_stack(struct recording_rows *rows, struct cursor *columns)
{
    uint64_t caller_id = rows->ids[RECORD_STACKS]->len - cursor_uleb(&columns[0]);
    uint32_t caller = field_translate(&columns[0], rows->ids[RECORD_STACKS], caller_id);
    uint32_t location = field_id(&columns[1], rows->ids[RECORD_LOCATIONS]);
    if (field_any_failed(columns, 2))
        return false;
    uint32_t id = profile_intern_stack(rows->profile, caller, location);
    add_id(rows, RECORD_STACKS, id);
    return note_stack_depth(rows, id);
}

static void read_columns(struct recording_rows *rows, struct cursor *cursor,
                         bool (*read_row)(struct recording_rows *rows, struct cursor *columns))
{
    struct cursor columns[MOST_COLUMNS];
    for (uint64_t left = field_columns(cursor, columns, MOST_COLUMNS); left > 0 && !cursor->failed;
         left--)
        if (!read_row(rows, columns))
            cursor_fail(cursor);
}

void recording_read_locations(struct recording_rows *rows, struct cursor *cursor)
{
    read_columns(rows, cursor, read_location);
}

void recording_read_renames(struct recording_rows *rows, struct cursor *cursor)
{
    read_columns(rows, cursor, read_rename);
}

void recording_read_stacks(struct recording_rows *rows, struct cursor *cursor)
{
    read_columns(rows, cursor, read_stack);
}

static void count_sample(struct recording_sample_counts *counts,
                         const struct profile_sample *sample)
{
    uint64_t *latest = &counts->latest[sample->stream];
    *latest = MAX(*latest, sample->time);
    counts->disorder = MAX(counts->disorder, *latest - sample->time);
    counts->sound++;
}

void recording_check_samples(struct recording_rows *rows, enum recording_record type,
                             struct cursor *cursor)
{
    uint64_t counts[PROFILE_MAX_EVENTS];
    struct profile_sample samples[CHECKED_AT_ONCE];
    for (size_t i = 0; i < CHECKED_AT_ONCE; i++)
        samples[i].counts = counts;
    rows->decoder.tables = recording_rows_sample_tables(rows);
    sample_decoder_begin(&rows->decoder, type, *cursor);
    for (size_t count; (count = sample_decoder_read(&rows->decoder, samples, CHECKED_AT_ONCE));)
        for (size_t i = 0; i < count; i++)
            count_sample(&rows->samples, &samples[i]);
    if (rows->decoder.has_failed)
        cursor_fail(cursor);
}
