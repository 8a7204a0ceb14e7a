#include "profile/recording/reader.h"

#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/containers/search.h"
#include "base/containers/sort.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/focus.h"
#include "profile/late_code.h"
#include "profile/recording/chunks.h"
#include "profile/recording/format.h"
#include "profile/recording/rows.h"

bool recording_recognize(GBytes *content)
{
    size_t size;
    const void *bytes = g_bytes_get_data(content, &size);
    return size >= RECORDING_MAGIC_SIZE &&
           memcmp(bytes, RECORDING_MAGIC, RECORDING_MAGIC_SIZE) == 0;
}

static enum chunk_state read_chunk(struct cursor *file, struct recording_rows *rows,
                                   ZSTD_DCtx *decompressor, bool *has_ended)
{
    g_autoptr(GBytes) records = NULL;
    enum chunk_state state = chunk_read(file, decompressor, &records);
    if (state == CHUNK_WHOLE && !recording_rows_read(rows, cursor_of(records), has_ended))
        return CHUNK_DAMAGED;
    return state;
}

static int compare_times(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct profile_sample *left = a, *right = b;
    return COMPARE(left->time, right->time);
}

static void scale_counts(struct profile *profile)
{
    double scale = profile->info.count_scale = profile_count_scale(&profile->totals);
    uint64_t *counts = (uint64_t *)profile->counts->data;
    for (size_t i = 0; scale > 1 && i < profile->counts->len; i++)
        counts[i] = MIN(counts[i] * scale + 0.5, 0x1p62);
}

static void settle(struct profile *profile)
{
    sort_if_needed(profile->samples, compare_times, NULL);
    late_code_bind(profile);
    focus_settle(profile);
    scale_counts(profile);
}

bool recording_read(GBytes *content, const char *path, struct profile *profile, GError **error)
{
    const uint8_t *start = g_bytes_get_data(content, NULL);
    struct cursor file = cursor_over(start, g_bytes_get_size(content));
    cursor_bytes(&file, RECORDING_MAGIC_SIZE);
    uint32_t version = cursor_u32(&file);
    if (version > RECORDING_VERSION)
        return error_set(error,
                         "its format version %u is newer than this jitscope reads (%d); upgrade "
                         "jitscope",
                         version, RECORDING_VERSION);
    if (!chunks_check_sizes(file, error))
        return false;

    AUTO(recording_rows) rows = recording_rows_create(profile);
    ZSTD_DCtx *decompressor = error_need_memory(ZSTD_createDCtx());
    enum chunk_state state = version || file.failed ? CHUNK_WHOLE : CHUNK_DAMAGED;
    size_t offset = RECORDING_MAGIC_SIZE, chunks = 0;
    bool has_ended = false;
    while (state == CHUNK_WHOLE && !has_ended) {
        offset = file.next - start;
        state = read_chunk(&file, rows, decompressor, &has_ended);
        chunks += state == CHUNK_WHOLE;
    }
    ZSTD_freeDCtx(decompressor);

    if (recording_rows_are_too_deep(rows))
        return error_set(
            error, "it has a stack of over %s frames, which no real file does; get a good copy",
            TEXT_COUNT(RECORDING_MAX_DEPTH));
    if (state == CHUNK_DAMAGED && profile->samples->len == 0)
        return error_set(error,
                         "it is damaged at byte %s, before any sample; copy or record it again",
                         TEXT_COUNT(offset));
    if (state == CHUNK_CUT && chunks == 0)
        return error_set(error, "it is cut short within its header; copy or record it again");
    double seconds = clock_seconds(profile->totals.duration);
    if (state == CHUNK_DAMAGED)
        profile_warn(profile,
                     "%s is damaged at byte %s; this is its first %.1f s, and the rest "
                     "needs a good copy",
                     path, TEXT_COUNT(offset), seconds);
    else if (state == CHUNK_CUT)
        profile_warn(profile, "%s is cut short or still being written; this is its first %.1f s",
                     path, seconds);
    else if (cursor_left(&file))
        profile_warn(profile, "%s has %s bytes after its end, which were not read", path,
                     TEXT_COUNT(cursor_left(&file)));
    settle(profile);
    return true;
}
