#include "export/html/measures.h"

#include "base/binary/bytes.h"
#include "view/counts.h"

static void add_states(struct html_block *block, const struct profile *profile)
{
    json_t *names = html_block_array(block, "states");
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
        json_array_append_new(names, json_string(thread_state_name(state)));
    GByteArray *states = html_block_column(block, "sampleStates");
    FOR_EACH_SAMPLE (profile, sample)
        bytes_put_uleb(states, sample->state);
}

static void add_events(struct html_block *block, const struct profile *profile)
{
    json_t *events = html_block_array(block, "events"), *ratios = html_block_array(block, "ratios");
    GByteArray *counts = html_block_column(block, "sampleCounts");
    struct counts_columns table = counts_columns(profile);
    for (const struct counts_column *column = table.columns; column < table.columns + table.count;
         column++) {
        const struct profile_event *event = profile_event(profile, column->event);
        if (column->scale) {
            json_array_append_new(ratios, json_pack("{ss ss ss sf}", "heading", column->heading,
                                                    "part", event->name, "whole",
                                                    profile_event(profile, column->per)->name,
                                                    "scale", column->scale));
            continue;
        }
        json_array_append_new(
            events, json_pack("{ss sb}", "name", event->name, "isClock", event->is_clock));
        FOR_EACH_SAMPLE (profile, sample)
            bytes_put_uleb(counts, sample->counts[column->event]);
    }
}

void html_add_measures(struct html_block *block, const struct profile *profile)
{
    if (profile->info.is_wall)
        add_states(block, profile);
    if (profile->events->len)
        add_events(block, profile);
}
