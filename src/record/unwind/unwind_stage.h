/*
 * The recorder's second stage: applies the sampler's events to the process table, unwinds each
 * sample, and hands it to the sinks.
 */
#pragma once

#include "record/stream_set.h"
#include "record/unwind/lost_exits.h"
#include "record/unwind/process_table.h"
#include "record/unwind/region_filter.h"

struct unwind_stage_counts {
    uint64_t samples, captured;        /* by weight; the second are whole thanks to a capture */
    uint64_t taken;                    /* samples of running threads, one each */
    uint64_t running, outside_regions; /* the weight of those, and of those outside regions */
    uint64_t too_deep;                 /* truncated for being deeper than the copy, by weight */
    uint64_t threads;                  /* that are known to have run while sampling was on */
};

struct unwind_stage {
    /* The caller fills in these. */
    struct sampler *sampler;
    struct deep_threads *deep_threads;
    struct region_filter *regions;
    const struct sink *sinks;
    uint64_t period; /* the time that a weight of one stands for */
    bool is_wall;
    struct stream_set streams;

    struct process_table processes;
    struct lost_exits lost_exits;
    struct unwind_stage_counts counts;
    struct image *kernel;
    struct kept_stack uncaught, early, unseen; /* stacks that only say something */
    GArray *frames;
    GByteArray *script;
    GHashTable *classes; /* the frames that stand for them, by name */
};

void unwind_stage_init(struct unwind_stage *stage, struct runtime_host *host);
void unwind_stage_clear(struct unwind_stage *stage);

void unwind_stage_follow(struct unwind_stage *stage, const struct batch *batch);
