#include "profile/streams.h"

uint16_t profile_find_stream(const struct profile *profile, const char *name)
{
    for (uint32_t id = 1; id < profile->streams->len; id++)
        if (g_str_equal(profile_stream(profile, id)->name, name))
            return id;
    return 0;
}

void profile_choose_stream(struct profile *profile, uint16_t id)
{
    samples_choose_stream(profile->samples, id);
    g_array_set_size(profile->events, 0);
    profile->info.is_wall = false;
    profile->info.requested_hz = 0;
    profile->totals = (struct profile_totals){.duration = profile->totals.duration};
    profile->info.weighed_by = profile_stream(profile, id)->name;
    profile->info.unit = profile_stream(profile, id)->unit;
}

void profile_choose_default_stream(struct profile *profile)
{
    if (profile->streams->len > 1 && !profile->info.requested_hz && profile->events->len == 0 &&
        profile_sums(profile)->by_stream[0] == 0)
        profile_choose_stream(profile, 1);
}

const struct profile_stream *profile_chosen_stream(const struct profile *profile)
{
    uint16_t id = samples_chosen_stream(profile->samples);
    return id ? profile_stream(profile, id) : NULL;
}

bool profile_shows_stream(const struct profile *profile, const char *name)
{
    const struct profile_stream *stream = profile_chosen_stream(profile);
    return stream && g_str_equal(stream->name, name);
}

bool profile_visit_stream(const struct profile *profile, uint16_t id,
                          bool (*visit)(const struct profile *profile, void *context),
                          void *context)
{
    uint16_t chosen = samples_chosen_stream(profile->samples);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct profile_event));
    struct profile copy = *profile;
    copy.events = events;
    profile_choose_stream(&copy, id);
    bool result = visit(&copy, context);
    samples_choose_stream(profile->samples, chosen);
    return result;
}
