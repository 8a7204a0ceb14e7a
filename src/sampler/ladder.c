#include "sampler/ladder.h"

#include <glib.h>

/*
 * Going back up takes a few milliseconds, in which deep stacks are cut. Patience is measured in
 * seconds' worth of samples, so that those stay a small share.
 */
#define FIRST_PATIENCE 0.25
#define PATIENCE_AFTER_CUT 2.0
#define LONGEST_PATIENCE 64.0
#define CREDIT_FOR_THRIFT 0.5
#define LARGEST_CREDIT 4.0

enum {
    SMALLEST_COPY = 2048,
    MODEST_COPY = 16384,
    HEADROOM = 512,
    FEW_SAMPLES = 32,
    SAMPLES_FOR_A_CUT = 200,
    NOTABLE_WASTE = 8, /* one sample in so many */
};

void ladder_init(struct ladder *ladder, uint32_t largest, unsigned max_rungs, uint32_t hz)
{
    *ladder = (struct ladder){.hz = hz, .patience = MAX(FIRST_PATIENCE * hz, 200)};
    unsigned stride = max_rungs <= 2 ? 3 : max_rungs < LADDER_MAX_RUNGS ? 2 : 1; /* in doublings */
    for (uint32_t size = largest; ladder->count < MIN(max_rungs, LADDER_MAX_RUNGS);) {
        ladder->sizes[ladder->count++] = size;
        size = (UINT64_C(1) << g_bit_storage(size - 1)) >> stride;
        if (size < SMALLEST_COPY)
            break;
    }
}

unsigned ladder_rung_for(const struct ladder *ladder, uint64_t size)
{
    unsigned rung = 0;
    while (rung + 1 < ladder->count && ladder->sizes[rung + 1] >= size)
        rung++;
    return rung;
}

static void update_credit(struct ladder *ladder, struct needs needs)
{
    int64_t earned = (uint64_t)needs.shallow * NOTABLE_WASTE >= needs.walks ? needs.walks : 0;
    int64_t credit = ladder->credit + earned - (int64_t)needs.deep * SAMPLES_FOR_A_CUT;
    int64_t limit = LARGEST_CREDIT * ladder->hz;
    ladder->credit = CLAMP(credit, -limit, limit);
    ladder->is_thrifty = credit >= (ladder->is_thrifty ? 0 : CREDIT_FOR_THRIFT * ladder->hz);
}

void ladder_update(struct ladder *ladder, struct needs needs, bool is_losing)
{
    update_credit(ladder, needs);
    ladder->samples += needs.walks;
    ladder->peak = MAX(ladder->peak, needs.peak);
    uint64_t peak = ladder->peak;
    unsigned highest = ladder->is_thrifty ? ladder_rung_for(ladder, NEEDS_AMPLE_COPY) : 0;
    unsigned roomy = MAX(ladder_rung_for(ladder, peak + peak / 2 + HEADROOM), highest);
    if (needs.peak > ladder->sizes[ladder->rung] && ladder->rung > highest)
        ladder->patience = CLAMP(4.0 * ladder->patience, PATIENCE_AFTER_CUT * ladder->hz,
                                 LONGEST_PATIENCE * ladder->hz);
    if (roomy < ladder->rung || ladder->samples >= ladder->patience) {
        ladder->rung = roomy;
        ladder->samples = 0;
        ladder->peak = needs.peak;
    } else if (ladder->rung < highest) {
        ladder->rung = highest;
    } else if (is_losing && ladder->samples >= FEW_SAMPLES &&
               ladder->rung < ladder_rung_for(ladder, 2 * peak)) {
        /* Smaller copies make the ring last longer, and a rare cut beats a sure loss. */
        ladder->rung = MAX(ladder->rung + 1, ladder_rung_for(ladder, MAX(2 * peak, MODEST_COPY)));
    }
}
