/* What nearly every view needs of the samples. One pass serves them all. */
#pragma once

#include "profile/samples/samples.h"

/* They are of the chosen stream, unless they say otherwise. No sum wraps. */
struct sample_sums {
    uint64_t *by_stack;           /* the weight of each stack's own samples */
    bool *has_stack, *has_thread; /* whether some sample has it, be it of weight 0 */
    uint64_t rows, weight;        /* how many samples there are, and what they stand for */
    double squared_weight;
    uint64_t by_state[THREAD_STATE_COUNT];
    uint64_t counts[PROFILE_MAX_EVENTS];
    uint64_t first_time, last_time;
    uint64_t end_time;                       /* of the last sample in any stream */
    uint64_t by_stream[PROFILE_MAX_STREAMS]; /* the weight of each */

    /* What they were made from. */
    uint64_t version;
    size_t stack_count, thread_count, event_count;
};

/* Makes them anew, unless they are up to date. All zeros is a valid start. */
void sample_sums_update(struct sample_sums *sums, const struct samples *samples, size_t stack_count,
                        size_t thread_count, size_t event_count);

void sample_sums_clear(struct sample_sums *sums);
