#include "export/html/markers.h"

#include "base/clock.h"
#include "base/containers/each.h"

enum {
    SLICES = 500, /* of the recording's time; the page does not grow with the number of markers */
};

enum track {
    COMPILATIONS,
    DEOPTIMIZATIONS,
    PAUSES,
    TRACK_COUNT
};

struct slice {
    uint64_t count, duration;
    struct profile_marker example; /* the longest, or the last */
};

static void count(struct slice *track, const struct profile *profile,
                  const struct profile_marker *marker)
{
    double place = (double)marker->time / profile->totals.duration * SLICES;
    struct slice *slice = &track[(size_t)MIN(place, SLICES - 1)];
    slice->count += marker->count;
    slice->duration += marker->duration;
    if (marker->duration >= slice->example.duration)
        slice->example = *marker;
}

static json_t *slices_json(const struct profile *profile, const struct slice *track)
{
    json_t *list = json_array();
    for (size_t i = 0; i < SLICES; i++) {
        if (!track[i].count)
            continue;
        const struct profile_marker *example = &track[i].example;
        const char *name =
            example->code
                ? profile_brief_label(profile, profile_code(profile, example->code)->function)
                : "";
        g_autofree char *text =
            g_strconcat(name, *name && *example->detail ? ": " : "", example->detail, NULL);
        json_array_append_new(list, json_pack("{sf sI sf ss}", "time", clock_seconds(example->time),
                                              "count", (json_int_t)track[i].count, "seconds",
                                              clock_seconds(track[i].duration), "example", text));
    }
    return list;
}

void html_add_markers(struct html_block *block, const struct profile *profile)
{
    json_t *list = html_block_array(block, "markers");
    if (!profile->info.has_times || !profile->totals.duration)
        return;
    g_autofree struct slice(*tracks)[SLICES] = g_malloc0_n(TRACK_COUNT, sizeof *tracks);
    FOR_EACH_IN (profile->codes, struct profile_code, code)
        if (code->load_time && code->flags & PROFILE_CODE_GENERATED &&
            code->kind != CODE_INTERPRETED && code->kind != CODE_STUB)
            count(tracks[COMPILATIONS], profile,
                  &(struct profile_marker){.time = code->load_time,
                                           .count = 1,
                                           .code = code - profile_code(profile, 0),
                                           .detail = code->tier});
    /* HotSpot's collections are among its safepoints. */
    enum marker_kind pause = MARKER_COLLECTED;
    FOR_EACH_IN (profile->markers, struct profile_marker, marker)
        pause = marker->kind == MARKER_SAFEPOINT ? MARKER_SAFEPOINT : pause;
    FOR_EACH_IN (profile->markers, struct profile_marker, marker)
        if (marker->kind == MARKER_DEOPTIMIZED || marker->kind == pause)
            count(tracks[marker->kind == pause ? PAUSES : DEOPTIMIZATIONS], profile, marker);
    for (enum track track = 0; track < TRACK_COUNT; track++)
        json_array_append_new(list, slices_json(profile, tracks[track]));
}
