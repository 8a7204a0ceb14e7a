/* Samples summed by one trait of their frames or their threads. */
#pragma once

#include "view/activity/activity.h"
#include "view/frame.h"

enum breakdown_trait {
    BREAKDOWN_FUNCTION,
    BREAKDOWN_LINE,
    BREAKDOWN_TIER,
    BREAKDOWN_MODULE,
    BREAKDOWN_CLASS, /* of what was allocated or locked, if the stream has that; else of the code */
    BREAKDOWN_PACKAGE,
    BREAKDOWN_ACTIVITY, /* from here on, a sample has one row */
    BREAKDOWN_THREAD,
    BREAKDOWN_POOL, /* by thread, but those whose names differ only in a final number share a row */
    BREAKDOWN_PROCESS,
    BREAKDOWN_TRAIT_COUNT,
};

struct breakdown_tier {
    const char *name;
    uint64_t self, total;
};

struct breakdown_row {
    const char *name;
    struct frame frame; /* the first of the row; of a thread or process, only `thread` is set */
    uint64_t self;      /* samples taken there */
    uint64_t total;     /* samples whose stack holds it, however often */
    uint64_t inlined;   /* the part of `self` that was taken in inlined copies */
    uint32_t members;   /* of a pool */
    enum activity activity;
    uint64_t complete;            /* threads and processes: samples with a whole stack */
    struct breakdown_tier *tiers; /* functions and lines: the hottest first; else NULL */
    size_t tier_count;
    /* If the profile has events, their counts in `self` and in `total`; else NULL. */
    uint64_t *self_counts, *total_counts;
    uint64_t by_state[THREAD_STATE_COUNT]; /* the samples that the rows are sorted by */
};

enum breakdown_order {
    BREAKDOWN_BY_SELF,
    BREAKDOWN_BY_TOTAL,
};

struct breakdown {
    enum breakdown_trait trait;
    enum breakdown_order order;
    uint64_t samples;
    GArray *rows;            /* one without samples may still have counts */
    struct text_table names; /* those that are not the profile's */
};

/* Rows of the function table that have one label are one row here. */
struct breakdown *breakdown_create(const struct profile *profile, enum breakdown_trait trait,
                                   enum breakdown_order order);
void breakdown_destroy(struct breakdown *breakdown);

/* The same for BREAKDOWN_ACTIVITY, given what that would work out. */
struct breakdown *breakdown_by_activity(const struct profile *profile,
                                        const struct activities *activities);

/* Puts the first `limit` rows, or with 0 all, in order. Returns how many those are. */
size_t breakdown_rank(struct breakdown *breakdown, size_t limit);

/* The word that --by takes. */
const char *breakdown_trait_name(enum breakdown_trait trait);

static inline struct breakdown_row *breakdown_row(const struct breakdown *breakdown, size_t index)
{
    return &g_array_index(breakdown->rows, struct breakdown_row, index);
}

DEFINE_AUTO(breakdown, breakdown_destroy)
