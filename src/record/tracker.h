/* Turns batches of events into parcels of stacks. It is the work of the thread that unwinds. */
#pragma once

#include "record/family.h"
#include "record/gate.h"

struct tracker_counts {
    uint64_t samples, joined; /* by weight */
    uint64_t taken;           /* samples of running threads, one each */
    uint64_t running, gated;  /* the weight of those, and of those outside regions */
    uint64_t too_deep;        /* truncated for being deeper than the copy, by weight */
    uint64_t threads;         /* that are known to have run while sampling was on */
};

/* The ids of stacks that only say something; 0 until they are needed. */
struct tracker_markers {
    uint32_t uncaught, early;
};

struct tracker {
    struct family family;
    struct sampler *sampler;
    struct gate *gate;
    uint64_t period;       /* the time that a weight of one stands for */
    struct parcel *parcel; /* being filled; its owner may replace it between batches */
    struct tracker_counts counts;

    struct stack_table stacks;
    struct image *kernel;
    struct tracker_markers markers;
    GArray *frames;
    uint32_t thread_count; /* of rows in the thread table */
    GArray *deep_tids;     /* of the threads whose stacks we are watching */
    uint64_t next_look;
};

/* Fill in the sampler, the gate, the period and the parcel first. */
void tracker_init(struct tracker *tracker, struct runtime_host *host);
void tracker_clear(struct tracker *tracker);

void tracker_follow(struct tracker *tracker, const struct batch *batch);

/* Looks at the stacks of deep threads if that is due. Returns when to call it again, or 0. */
uint64_t tracker_watch(struct tracker *tracker);
