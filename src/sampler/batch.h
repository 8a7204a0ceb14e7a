/* The samples and other events of a few milliseconds, in the order of time. */
#pragma once

#include "arch/frame_rule.h"
#include "base/thread_state.h"
#include "target/maps.h"

enum event_type {
    EVENT_SAMPLE,
    EVENT_HIT, /* a thread reached a breakpoint */
    /* These two weigh microseconds of waiting, and their text is the lock's class. */
    EVENT_WAITER,
    EVENT_HOLDER,
    /* Those above have a `sample`. */
    EVENT_MAP,  /* executable memory appeared */
    EVENT_FORK, /* a thread or a process began */
    EVENT_EXEC,
    EVENT_RENAME,
    EVENT_NAME,   /* a thread was seen to have this name, which may be the one that it had */
    EVENT_EXIT,   /* of a thread */
    EVENT_OFFCPU, /* a thread spent time off the processor, at a place that needs no unwinding */
    EVENT_WARNING,
};

/* Some bytes of the batch. */
struct batch_span {
    uint32_t offset, size;
};

enum stack_origin {
    STACK_USUAL,      /* the copy that every sample has */
    STACK_CAPTURED,   /* all of a deep stack, proved to be of the sample's moment */
    STACK_UNVERIFIED, /* only the top of one, since the thread had moved on */
    STACK_AT_CALL, /* from where a runtime's code called out, so the pc may be a return address */
    STACK_UNHELD,  /* none, since the lock had no holder */
};

/* It precedes its bytes in a sample's `captured`. */
struct captured_range {
    uint64_t address, size;
};

struct event_sample {
    struct registers
        registers;           /* none are known if the thread has no user state that we can read */
    struct batch_span stack; /* from the stack pointer up */
    uint32_t stack_limit;    /* the most that could have been copied */
    enum stack_origin origin;
    struct batch_span captured; /* more memory of the same moment; see batch_capture() */
    struct batch_span script;   /* of struct script_frame, also of that moment */
    struct batch_span kernel;   /* addresses, innermost first */
    struct batch_span counts;   /* a uint64_t for each event, since the thread's last sample */
    uint32_t weight;            /* how many periods it stands for; may be 0 */
    uint32_t block;             /* the thread was blocked, and this numbers the block; or 0 */
};

enum offcpu_place {
    OFFCPU_BLOCK,    /* where the sample with this `block` was taken */
    OFFCPU_LAST_RUN, /* where the thread was last seen to run */
    OFFCPU_UNCAUGHT, /* in blocks that we never saw */
};

struct event_offcpu {
    enum offcpu_place place;
    enum thread_state state;
    uint32_t weight, block;
};

struct event {
    enum event_type type;
    pid_t pid, tid;
    uint64_t time;
    struct batch_span text; /* the path, name or warning, with its NUL */
    union {
        struct event_sample sample;
        struct event_offcpu offcpu;
        struct map_entry map; /* without its path */
        struct {
            pid_t pid, tid;
        } parent;
    };
};

static inline bool event_has_sample(const struct event *event)
{
    return event->type <= EVENT_HOLDER;
}

/* For sorting. */
int event_compare_times(const void *a, const void *b);

/* Since the start. */
struct sampler_totals {
    uint64_t cpu_time; /* of the program, while sampling was on */
    uint64_t lost;
    uint64_t throttled;
    uint64_t counted_time; /* the part of `cpu_time` in which the user's events were counting */
};

enum {
    BATCH_FIRST_ROOM = 4096 /* for its bytes */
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
/* Adds a copy of `event`, with a text that may be NULL. */
void batch_put(struct batch *batch, struct event event, const char *text);
struct batch_span batch_keep(struct batch *batch, const void *bytes, size_t size);
/* Copies as much of a thread's memory as can be read. */
struct batch_span batch_keep_memory(struct batch *batch, pid_t tid, uint64_t address, size_t size);
/* Adds a range to what the sample has captured. Nothing else may be kept between two such calls. */
void batch_capture(struct batch *batch, struct event_sample *sample, pid_t tid, uint64_t address,
                   size_t size);

void batch_sort(struct batch *batch);

/* Adds a copy of another batch's event. */
void batch_copy_event(struct batch *to, const struct batch *from, struct event event);

/* Appends to `to` the events of `from` up to `time`, and leaves it the others. */
void batch_move(struct batch *to, struct batch *from, uint64_t time);

static inline void batch_swap(struct batch *one, struct batch *other)
{
    struct batch first = *one;
    *one = *other;
    *other = first;
}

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
