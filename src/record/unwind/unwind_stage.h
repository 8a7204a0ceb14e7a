/*
 * The recorder's second stage: applies the sampler's events to the process table, unwinds each
 * sample, and fills a write batch.
 */
#pragma once

#include "record/unwind/lost_exits.h"
#include "record/unwind/process_table.h"
#include "record/unwind/region_filter.h"

struct unwind_stage_counts {
    uint64_t samples, joined;          /* by weight */
    uint64_t taken;                    /* samples of running threads, one each */
    uint64_t running, outside_regions; /* the weight of those, and of those outside regions */
    uint64_t too_deep;                 /* truncated for being deeper than the copy, by weight */
    uint64_t threads;                  /* that are known to have run while sampling was on */
};

/* The ids of stacks that only say something; 0 until they are needed. */
struct unwind_stage_markers {
    uint32_t uncaught, early;
};

struct unwind_stage {
    struct process_table processes;
    struct lost_exits lost_exits;
    struct sampler *sampler;
    struct region_filter *regions;
    uint64_t period;                 /* the time that a weight of one stands for */
    struct write_batch *write_batch; /* being filled; its owner may replace it between batches */
    struct unwind_stage_counts counts;

    struct stack_table stacks;
    struct image *kernel;
    struct unwind_stage_markers markers;
    GArray *frames;
    uint32_t thread_count; /* of rows in the thread table */
    GArray *deep_tids;     /* of the threads whose stacks we are watching */
    uint64_t next_poll;
};

/* Fill in the sampler, the region filter, the period and the write batch first. */
void unwind_stage_init(struct unwind_stage *stage, struct runtime_host *host);
void unwind_stage_clear(struct unwind_stage *stage);

void unwind_stage_follow(struct unwind_stage *stage, const struct batch *batch);

/* Takes snapshots of the stacks of deep threads if that is due. Returns when to call it again, or
 * 0. */
uint64_t unwind_stage_poll_deep_threads(struct unwind_stage *stage);
