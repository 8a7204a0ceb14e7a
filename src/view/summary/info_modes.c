#include "view/summary/info_modes.h"

#include "base/streams.h"
#include "base/text.h"
#include "profile/streams.h"
#include "view/amount.h"
#include "view/counts.h"
#include "view/figure.h"
#include "view/json_values.h"

static void print_states(const struct ink *ink, const struct profile_summary *summary)
{
    const uint64_t *by_state = summary->by_state;
    ink_print(ink, INK_PLAIN,
              "Wall time of threads: %s running, %s waiting for a CPU, %s blocked\n",
              FIGURE_SHARE(by_state[THREAD_RUNNING], summary->samples),
              FIGURE_SHARE(by_state[THREAD_WAITING], summary->samples),
              FIGURE_SHARE(by_state[THREAD_BLOCKED], summary->samples));
}

static void print_events(const struct ink *ink, const struct profile *profile,
                         const struct profile_summary *summary)
{
    const struct profile_event *leader = profile_event(profile, 0);
    if (!leader->is_clock)
        ink_print(ink, INK_PLAIN, "Sampled on %s, with a period of %s%s\n", leader->name,
                  TEXT_COUNT(leader->period), leader->precision ? ", precisely" : "");
    g_autofree char *counts = counts_describe(profile, summary->counts);
    if (*counts)
        ink_print(ink, INK_PLAIN, "Counted: %s\n", counts);
    if (profile->info.count_scale > 1)
        ink_print(ink, INK_DOUBT,
                  "Counts are scaled by %.2f, because the counters were not always on\n",
                  profile->info.count_scale);
}

/* Those that only weigh the same samples in another way are left to the manual. */
static void print_streams(const struct ink *ink, const struct profile *profile)
{
    const struct profile_stream *chosen = profile_chosen_stream(profile);
    const struct sample_sums *sums = profile_sums(profile);
    if (chosen)
        ink_print(ink, INK_PLAIN, "They stand for %s %s\n", AMOUNT_OF_STREAM(chosen, sums->weight),
                  amount_verb(chosen));
    for (uint32_t id = 1; id < profile->streams->len; id++) {
        const struct profile_stream *stream = profile_stream(profile, id);
        if (stream != chosen && !g_str_equal(stream->name, STREAM_OBJECTS) &&
            !g_str_equal(stream->name, STREAM_HOLDER))
            ink_print(ink, INK_PLAIN, "Also sampled: %s %s, which --event %s shows\n",
                      AMOUNT_OF_STREAM(stream, sums->by_stream[id]), amount_verb(stream),
                      stream->name);
    }
}

void info_modes_print(const struct ink *ink, const struct profile *profile,
                      const struct profile_summary *summary)
{
    if (*profile->info.focus)
        ink_print(ink, INK_PLAIN, "Focus: in or under '%s', which left out %s\n",
                  profile->info.focus,
                  FIGURE_PLURAL(profile->totals.unfocused, "sample", "samples"));
    if (profile->info.weighed_by && !profile_chosen_stream(profile))
        ink_print(ink, INK_PLAIN, "Weighed by %s: each counts as one sample\n",
                  profile->info.weighed_by);
    print_streams(ink, profile);
    if (profile->info.is_wall && summary->samples)
        print_states(ink, summary);
    if (profile->events->len)
        print_events(ink, profile, summary);
}

json_t *info_modes_states_json(const uint64_t by_state[THREAD_STATE_COUNT])
{
    json_t *states = json_object();
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
        json_object_set_new(states, thread_state_name(state), json_integer(by_state[state]));
    return states;
}

static json_t *events_json(const struct profile *profile, const struct profile_summary *summary)
{
    const struct profile_event *leader = profile_event(profile, 0);
    return json_pack("{s:s, s:I, s:I, s:f, s:o}", "sampled_on", leader->name, "period",
                     (json_int_t)leader->period, "precision", (json_int_t)leader->precision,
                     "scale", MAX(profile->info.count_scale, 1), "counts",
                     counts_json(profile, summary->counts));
}

static json_t *streams_json(const struct profile *profile)
{
    json_t *streams = json_array();
    for (uint32_t id = 1; id < profile->streams->len; id++)
        json_array_append_new(streams,
                              json_pack("{ss ss sI}", "name", profile_stream(profile, id)->name,
                                        "unit", profile_stream(profile, id)->unit, "total",
                                        (json_int_t)profile_sums(profile)->by_stream[id]));
    return streams;
}

static json_t *markers_json(const struct profile_summary *summary)
{
    json_t *markers = json_object();
    for (enum marker_kind kind = 0; kind < MARKER_KIND_COUNT; kind++)
        if (summary->markers[kind].count)
            json_object_set_new(markers, marker_kind_name(kind),
                                json_pack("{sI sf sf}", "count",
                                          (json_int_t)summary->markers[kind].count, "seconds",
                                          summary->markers[kind].seconds, "longest_seconds",
                                          summary->markers[kind].longest));
    return markers;
}

void info_modes_add_json(json_t *info, const struct profile *profile,
                         const struct profile_summary *summary)
{
    json_object_set_new(info, "states",
                        profile->info.is_wall ? info_modes_states_json(summary->by_state)
                                              : json_null());
    json_object_set_new(info, "events",
                        profile->events->len ? events_json(profile, summary) : json_null());
    const struct profile_stream *chosen = profile_chosen_stream(profile);
    json_object_set_new(info, "unit", json_string(chosen ? chosen->unit : "samples"));
    json_object_set_new(info, "streams", streams_json(profile));
    json_object_set_new(info, "markers", markers_json(summary));
    json_object_set_new(info, "focus", json_text_or_null(profile->info.focus));
    json_object_set_new(info, "unfocused_samples", json_integer(profile->totals.unfocused));
}
