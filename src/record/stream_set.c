#include "record/stream_set.h"

#include "base/streams.h"

struct stream_set stream_set_make(struct stream_options options)
{
    struct stream_set set = {.options = options};
    uint16_t count = 0;
    for (enum stream_kind kind = 0; kind < STREAM_KIND_COUNT; kind++)
        if (kind < STREAM_KIND_LOCK ? options.allocations : options.locks)
            set.ids[kind] = ++count;
    return set;
}

void stream_set_describe(const struct stream_set *set, struct sink_header *header)
{
    static const struct profile_stream streams[STREAM_KIND_COUNT] = {
        {STREAM_ALLOC, UNIT_BYTES},
        {STREAM_OBJECTS, UNIT_COUNT},
        {STREAM_LOCK, UNIT_NANOSECONDS},
        {STREAM_HOLDER, UNIT_NANOSECONDS},
    };
    for (enum stream_kind kind = 0; kind < STREAM_KIND_COUNT; kind++)
        if (set->ids[kind])
            header->streams[header->stream_count++] = streams[kind];
}
