/* Reads the rows that are many, and so are stored by column. */
#include "profile/recording/rows_state.h"

enum {
    MOST_COLUMNS = 6
};

static bool any_failed(const struct cursor *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i].failed)
            return true;
    return false;
}

static bool read_location(struct recording_rows *rows, struct cursor *columns)
{
    struct profile_location location = {
        .code = read_id(rows, RECORD_CODE, &columns[0]),
        .offset = cursor_uleb(&columns[1]),
        .source = read_optional_id(rows, RECORD_SOURCE, &columns[2]),
        .guessed = cursor_uleb(&columns[3]) & 1,
    };
    if (any_failed(columns, 4))
        return false;
    add_id(rows, RECORD_LOCATIONS, profile_intern_location(rows->profile, location));
    return true;
}

/* The row changes in place, so the stacks through it follow. Its old code is no version. */
static bool read_rename(struct recording_rows *rows, struct cursor *columns)
{
    struct profile *profile = rows->profile;
    uint32_t id = read_id(rows, RECORD_LOCATIONS, &columns[0]);
    struct profile_location location = {
        .code = read_id(rows, RECORD_CODE, &columns[1]),
        .offset = cursor_uleb(&columns[2]),
        .source = read_optional_id(rows, RECORD_SOURCE, &columns[3]),
        .guessed = profile_location(profile, id)->guessed,
    };
    struct profile_code *old = profile_code(profile, profile_location(profile, id)->code);
    const struct profile_code *code = profile_code(profile, location.code);
    if (any_failed(columns, 4) || old->kind != CODE_NATIVE || code->kind != CODE_NATIVE)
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
    uint32_t caller = translate(rows, RECORD_STACKS, &columns[0], caller_id);
    uint32_t location = read_id(rows, RECORD_LOCATIONS, &columns[1]);
    if (any_failed(columns, 2))
        return false;
    uint32_t id = profile_intern_stack(rows->profile, caller, location);
    add_id(rows, RECORD_STACKS, id);
    return note_stack_depth(rows, id);
}

static bool read_sample(struct recording_rows *rows, struct cursor *columns, uint32_t index)
{
    struct profile *profile = rows->profile;
    const uint64_t longest_time = (uint64_t)1 << 50;
    rows->time = below(&columns[0], rows->time + cursor_sleb(&columns[0]), longest_time);
    struct profile_sample sample = {
        .time = rows->time * RECORDING_TIME_UNIT,
        .thread = read_id(rows, RECORD_THREAD, &columns[1]),
        .stack = read_id(rows, RECORD_STACKS, &columns[2]),
        .weight = below(&columns[3], cursor_uleb(&columns[3]), UINT32_MAX),
        .counts = index,
    };
    if (cursor_left(&columns[4]))
        sample.state = below(&columns[4], cursor_uleb(&columns[4]), THREAD_STATE_COUNT);
    for (size_t i = 0; i < profile->events->len; i++)
        g_array_append_vals(profile->counts, &(uint64_t){cursor_uleb(&columns[5])}, 1);
    *profile_sample(profile, index) = sample;
    return !any_failed(columns, MOST_COLUMNS);
}

/* Returns the count of rows. Columns that the record lacks are empty, and further ones skipped. */
static uint64_t split_columns(struct cursor *cursor, struct cursor columns[static MOST_COLUMNS])
{
    uint64_t count = cursor_uleb(cursor);
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        columns[i] = cursor_slice(cursor, cursor_left(cursor) ? cursor_uleb(cursor) : 0);
    return cursor->failed ? 0 : count;
}

static void read_columns(struct recording_rows *rows, struct cursor *cursor,
                         bool (*read_row)(struct recording_rows *rows, struct cursor *columns))
{
    struct cursor columns[MOST_COLUMNS];
    for (uint64_t left = split_columns(cursor, columns); left > 0 && !cursor->failed; left--)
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

/* Appending samples one by one would take as long as decoding them, so room is made in batches. */
void recording_read_samples(struct recording_rows *rows, struct cursor *cursor)
{
    const uint64_t batch = 1024;
    GArray *samples = rows->profile->samples;
    struct cursor columns[MOST_COLUMNS];
    uint32_t count = samples->len;
    for (uint64_t left = split_columns(cursor, columns); left > 0; left--, count++) {
        if (count == samples->len)
            g_array_set_size(samples, count + MIN(left, batch));
        if (!read_sample(rows, columns, count)) {
            cursor_fail(cursor);
            break;
        }
    }
    g_array_set_size(samples, count);
}
