#include "view/amount.h"

#include "base/clock.h"
#include "base/streams.h"
#include "base/text.h"
#include "profile/streams.h"
#include "view/figure.h"

static bool is_in(const struct profile_stream *stream, const char *unit)
{
    return stream && g_str_equal(stream->unit, unit);
}

const char *amount_of_stream(char buffer[static 64], const struct profile_stream *stream,
                             uint64_t weight)
{
    if (is_in(stream, UNIT_BYTES))
        return figure_bytes(buffer, (double)weight);
    if (is_in(stream, UNIT_NANOSECONDS))
        return figure_seconds(buffer, clock_seconds(weight));
    if (g_str_equal(stream->name, STREAM_OBJECTS))
        return figure_plural(buffer, weight, "object", "objects");
    return text_format_count(buffer, weight);
}

const char *amount_cell(char buffer[static 64], const struct profile *profile, uint64_t weight)
{
    const struct profile_stream *stream = profile_chosen_stream(profile);
    uint32_t hz = profile->info.requested_hz;
    if (stream && !is_in(stream, UNIT_COUNT))
        return amount_of_stream(buffer, stream, weight);
    return hz ? figure_seconds(buffer, (double)weight / hz) : text_format_count(buffer, weight);
}

const char *amount_heading(const struct profile *profile)
{
    const struct profile_stream *stream = profile_chosen_stream(profile);
    if (profile->info.requested_hz || is_in(stream, UNIT_NANOSECONDS))
        return "time";
    return !stream ? "samples" : is_in(stream, UNIT_BYTES) ? UNIT_BYTES : UNIT_COUNT;
}

const char *amount_phrase(char buffer[static 64], const struct profile *profile, uint64_t weight)
{
    const struct profile_stream *stream = profile_chosen_stream(profile);
    return stream ? amount_of_stream(buffer, stream, weight)
                  : figure_plural(buffer, weight, "sample", "samples");
}

const char *amount_verb(const struct profile_stream *stream)
{
    if (g_str_equal(stream->name, STREAM_ALLOC) || g_str_equal(stream->name, STREAM_OBJECTS))
        return "allocated";
    if (g_str_equal(stream->name, STREAM_LOCK))
        return "of waiting for locks";
    return g_str_equal(stream->name, STREAM_HOLDER) ? "of waiting that holders caused"
                                                    : stream->name;
}
