/* The streams that a recording has beside its samples of time. */
#pragma once

#include "record/sink.h"

struct stream_options {
    bool allocations, locks;
    uint64_t allocation_interval; /* in bytes; 0 to have it adapt */
};

enum stream_kind {
    STREAM_KIND_ALLOC,
    STREAM_KIND_OBJECTS,
    STREAM_KIND_LOCK,
    STREAM_KIND_HOLDER,
    STREAM_KIND_COUNT,
};

struct stream_sums {
    uint64_t amount, whole; /* in its unit; the second has whole stacks */
    uint64_t samples;
};

struct stream_set {
    struct stream_options options;
    uint16_t ids[STREAM_KIND_COUNT]; /* as in a sink's sample; 0 if it is not recorded */
    struct stream_sums sums[STREAM_KIND_COUNT];
    bool has_met_allocator; /* some process had a runtime that samples allocations */
};

struct stream_set stream_set_make(struct stream_options options);
void stream_set_describe(const struct stream_set *set, struct sink_header *header);
