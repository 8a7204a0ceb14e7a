/* What happened in the watched processes over a few milliseconds, in the order of time. */
#pragma once

#include "arch/frame_rule.h"
#include "target/maps.h"

enum event_type {
    EVENT_SAMPLE,
    EVENT_MAP,  /* executable memory appeared */
    EVENT_FORK, /* a thread or a process began */
    EVENT_EXEC,
    EVENT_RENAME,
    EVENT_EXIT, /* of a thread */
};

/* Some bytes of the batch. */
struct batch_span {
    uint32_t offset, size;
};

struct event_sample {
    struct registers
        registers;            /* none are known if the thread has no user state that we can read */
    struct batch_span stack;  /* from the stack pointer up */
    uint32_t stack_limit;     /* the most that could have been copied */
    struct batch_span kernel; /* addresses, innermost first */
};

struct event {
    enum event_type type;
    pid_t pid, tid;
    uint64_t time;
    struct batch_span text; /* the path or the name, with its NUL */
    union {
        struct event_sample sample;
        struct map_entry map; /* without its path */
        struct {
            pid_t pid, tid;
        } parent;
    };
};

/* Since the start. */
struct sampler_totals {
    uint64_t cpu_time; /* of the program, while sampling was on */
    uint64_t lost;
    uint64_t throttled;
};

struct batch {
    GArray *events;
    GByteArray *bytes;
    uint64_t time; /* it has everything up to this */
    struct sampler_totals totals;
};

struct batch *batch_create(void);
void batch_destroy(struct batch *batch);
void batch_empty(struct batch *batch);

/* The new event is zeroed, and valid until the next. */
struct event *batch_add(struct batch *batch, enum event_type type);
struct batch_span batch_keep(struct batch *batch, const void *bytes, size_t size);
void batch_sort(struct batch *batch);

/* Drops the samples and keeps what they depend on. Returns how many there were. */
size_t batch_drop_samples(struct batch *batch);

static inline const void *batch_bytes(const struct batch *batch, struct batch_span span)
{
    return batch->bytes->data + span.offset;
}

static inline struct event *batch_event(const struct batch *batch, size_t index)
{
    return &g_array_index(batch->events, struct event, index);
}
