/* Where the probes go, and how everything else follows from what they record. */
#pragma once

#include "cover/analysis/map_writer.h"
#include "cover/analysis/program.h"

/* The places of a block where a probe can be. */
enum site {
    SITE_ENTRY,   /* on the way in from the function's callers */
    SITE_LANDING, /* on the way in from a jump table or the unwinder */
    SITE_BODY,
    SITE_NEXT,   /* on the way to its `next` */
    SITE_TARGET, /* on the way to its `target` */
    SITE_COUNT,
};

struct plan {
    struct map_values values;
    /* For each site of each block, the value that tells how often control passed there, or 0. */
    uint32_t (*sites)[SITE_COUNT];
    uint8_t *probes; /* for each block, a bit for each site whose value is a probe's counter */
};

static inline bool plan_has_probe(const struct plan *plan, uint32_t block, enum site site)
{
    return plan->probes[block] >> site & 1;
}

void plan_init(struct plan *plan, const struct program *program, bool has_counts);
void plan_clear(struct plan *plan);
void plan_add_probe(struct plan *plan, uint32_t block, enum site site);

/* One of these fills it in. */
void plan_entries(struct plan *plan, const struct program *program);
void plan_hits(struct plan *plan, const struct program *program);
/* `samples` is NULL, or has for each block those that a recording took in it. */
void plan_counts(struct plan *plan, const struct program *program, const uint64_t *samples);
