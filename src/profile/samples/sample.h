/* One sample, and the streams that samples belong to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/thread_state.h"

enum {
    PROFILE_MAX_EVENTS = 16,
    PROFILE_MAX_STREAMS = 16, /* with the main one */
};

struct profile_sample {
    uint64_t time;
    uint32_t thread;
    uint32_t stack;
    /* In the main stream, how many periods it stands for, or 0 if it only carries counts. In any
     * other, an amount in that stream's unit. */
    uint64_t weight;
    enum thread_state state : 16;
    uint16_t stream;
    uint32_t labels;
    /* For each event, how many happened since the thread's sample before this one. */
    uint64_t *counts;
};

/* Something that was counted in the main stream. The first one also paced its samples. */
struct profile_event {
    const char *name;
    uint64_t period;    /* of the first: how many of it lie between two samples */
    uint32_t precision; /* of the first: 0 if samples skid freely, up to 3 if not at all */
    bool is_clock;      /* it counts nanoseconds */
};

/* Samples of something other than time, such as allocations. Stream 0 is the main one. */
struct profile_stream {
    const char *name; /* "alloc" */
    const char *unit; /* "bytes" */
};

/* A sample's labels are a chain of these. */
struct profile_label {
    const char *key, *value;
    uint32_t next; /* 0 at the end */
};
