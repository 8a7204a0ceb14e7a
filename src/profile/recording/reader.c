#include "profile/recording/reader.h"

#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/focus.h"
#include "profile/late_code.h"
#include "profile/recording/chunks.h"
#include "profile/recording/format.h"
#include "profile/recording/rows.h"
#include "profile/samples/array_store.h"

/* A recorder's samples may be this far out of order. A file with more is sorted, in memory. */
#define MOST_DISORDER (100 * MILLISECOND)

bool recording_recognize(GBytes *content)
{
    size_t size;
    const void *bytes = g_bytes_get_data(content, &size);
    return size >= RECORDING_MAGIC_SIZE &&
           memcmp(bytes, RECORDING_MAGIC, RECORDING_MAGIC_SIZE) == 0;
}

/* How far a file could be read. */
struct ending {
    enum chunk_state state;
    size_t whole_chunks;
    size_t offset; /* of the last chunk that was tried */
    size_t bytes_after;
};

/* Lists the offsets of the chunks that hold samples. */
static struct ending read_tables(GBytes *content, bool is_mapped, struct recording_rows *rows,
                                 GArray *offsets)
{
    AUTO_CLEAR(chunk_reader) chunks = chunk_reader_make(content, is_mapped);
    struct ending ending = {.state = CHUNK_WHOLE};
    for (bool has_ended = false; ending.state == CHUNK_WHOLE && !has_ended;) {
        uint64_t earlier = recording_rows_samples(rows)->sound;
        struct cursor records;
        ending.offset = chunk_reader_offset(&chunks);
        ending.state = chunk_reader_next(&chunks, &records);
        if (ending.state == CHUNK_WHOLE && !recording_rows_read(rows, records, &has_ended))
            ending.state = CHUNK_DAMAGED;
        ending.whole_chunks += ending.state == CHUNK_WHOLE;
        if (recording_rows_samples(rows)->sound > earlier)
            g_array_append_val(offsets, ending.offset);
    }
    ending.bytes_after = cursor_left(&chunks.rest);
    return ending;
}

/* Takes the store. */
static struct sample_store *sorted(struct sample_store *store, size_t event_count)
{
    struct sample_store *array = array_store_create(event_count);
    struct samples *samples = samples_create();
    samples_add_store(samples, store);
    struct sample_cursor *cursor = sample_cursor_create(samples, true);
    for (const struct profile_sample *sample; (sample = sample_cursor_next(cursor));)
        array_store_add(array, sample);
    sample_cursor_destroy(cursor);
    samples_destroy(samples);
    array_store_sort_by_time(array);
    return array;
}

struct scaling {
    double factor;
    size_t event_count;
};

static bool scale_counts(const void *context, struct profile_sample *sample)
{
    const struct scaling *scaling = context;
    for (size_t i = 0; i < scaling->event_count; i++)
        sample->counts[i] = MIN(sample->counts[i] * scaling->factor + 0.5, 0x1p62);
    return true;
}

static void settle(struct profile *profile)
{
    struct scaling scaling = {profile_count_scale(&profile->totals), profile->events->len};
    profile->info.count_scale = scaling.factor;
    if (scaling.factor > 1)
        samples_add_step(profile->samples, scale_counts, g_memdup2(&scaling, sizeof scaling),
                         g_free);
    late_code_bind(profile);
    profile_trim(profile);
    focus_settle(profile);
}

static void warn_of_ending(struct profile *profile, const char *path, struct ending ending)
{
    double seconds = clock_seconds(profile->totals.duration);
    if (ending.state == CHUNK_DAMAGED)
        profile_warn(profile,
                     "%s is damaged at byte %s; this is its first %.1f s, and the rest "
                     "needs a good copy",
                     path, TEXT_COUNT(ending.offset), seconds);
    else if (ending.state == CHUNK_CUT)
        profile_warn(profile, "%s is cut short or still being written; this is its first %.1f s",
                     path, seconds);
    else if (ending.bytes_after)
        profile_warn(profile, "%s has %s bytes after its end, which were not read", path,
                     TEXT_COUNT(ending.bytes_after));
}

static bool check_ending(struct ending ending, uint64_t samples, GError **error)
{
    if (ending.state == CHUNK_DAMAGED && samples == 0)
        return error_set(error,
                         "it is damaged at byte %s, before any sample; copy or record it again",
                         TEXT_COUNT(ending.offset));
    return ending.state != CHUNK_CUT || ending.whole_chunks > 0 ||
           error_set(error, "it is cut short within its header; copy or record it again");
}

static bool check_version(GBytes *content, GError **error)
{
    struct cursor file = cursor_of(content);
    cursor_bytes(&file, RECORDING_MAGIC_SIZE);
    uint32_t version = cursor_u32(&file);
    if (version > RECORDING_VERSION)
        return error_set(error,
                         "its format version %u is newer than this jitscope reads (%d); upgrade "
                         "jitscope",
                         version, RECORDING_VERSION);
    return version || file.failed ||
           check_ending((struct ending){CHUNK_DAMAGED, .offset = RECORDING_MAGIC_SIZE}, 0, error);
}

static bool read_file(GBytes *content, bool is_mapped, const char *path, struct profile *profile,
                      GError **error)
{
    AUTO(recording_rows) rows = recording_rows_create(profile);
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(size_t));
    struct ending ending = read_tables(content, is_mapped, rows, offsets);
    const struct recording_sample_counts *counts = recording_rows_samples(rows);
    if (recording_rows_are_too_deep(rows))
        return error_set(
            error, "it has a stack of over %s frames, which no real file does; get a good copy",
            TEXT_COUNT(RECORDING_MAX_DEPTH));
    if (!check_ending(ending, counts->sound, error))
        return false;
    warn_of_ending(profile, path, ending);

    struct sample_store *store = sample_records_store(
        content, is_mapped, offsets, recording_rows_sample_tables(rows), counts->sound);
    samples_add_store(profile->samples, counts->disorder > MOST_DISORDER
                                            ? sorted(store, profile->events->len)
                                            : store);
    return true;
}

bool recording_read(GBytes *content, bool is_mapped, const char *path, struct profile *profile,
                    GError **error)
{
    if (!check_version(content, error) || !chunks_check_sizes(content, is_mapped, error) ||
        !read_file(content, is_mapped, path, profile, error))
        return false;
    settle(profile);
    return true;
}
