#include "sampler/ladder.h"

#include <glib.h>

/*
 * Going back up takes a few milliseconds, in which deep stacks are cut. Patience is measured in
 * seconds' worth of samples, so that those stay a small share.
 */
#define FIRST_PATIENCE 0.25
#define PATIENCE_AFTER_CUT 2.0
#define LONGEST_PATIENCE 64.0

enum {
    SMALLEST_COPY = 2048,
    HEADROOM = 512
};

void ladder_init(struct ladder *ladder, uint32_t largest, unsigned max_rungs, uint32_t hz)
{
    *ladder = (struct ladder){.hz = hz, .patience = MAX(FIRST_PATIENCE * hz, 200)};
    for (uint32_t size = largest; ladder->count < MIN(max_rungs, LADDER_MAX_RUNGS);) {
        ladder->sizes[ladder->count++] = size;
        size = 1U << (g_bit_storage(size - 1) - 1);
        if (size < SMALLEST_COPY)
            break;
    }
}

static unsigned rung_for(const struct ladder *ladder, uint64_t size)
{
    unsigned rung = 0;
    while (rung + 1 < ladder->count && ladder->sizes[rung + 1] >= size)
        rung++;
    return rung;
}

void ladder_update(struct ladder *ladder, size_t samples, uint32_t needed)
{
    ladder->samples += samples;
    ladder->peak = MAX(ladder->peak, needed);
    unsigned roomy = rung_for(ladder, ladder->peak + ladder->peak / UINT64_C(2) + HEADROOM);
    if (roomy < ladder->rung) {
        if (needed > ladder->sizes[ladder->rung])
            ladder->patience = CLAMP(4.0 * ladder->patience, PATIENCE_AFTER_CUT * ladder->hz,
                                     LONGEST_PATIENCE * ladder->hz);
    } else if (ladder->samples < ladder->patience) {
        return;
    }
    ladder->rung = roomy;
    ladder->samples = ladder->peak = 0;
}
