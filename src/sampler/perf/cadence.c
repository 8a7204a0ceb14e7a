#include "sampler/perf/cadence.h"

#include "base/clock.h"
#include "base/containers/each.h"

#define SHORTEST (4 * MILLISECOND)
#define LONGEST_BUSY (32 * MILLISECOND)
#define LONGEST_IDLE (200 * MILLISECOND)
#define IDLE_TIME (200 * MILLISECOND)

enum {
    /* The last batch of a program is read after its end. This keeps that a small part of its run.
     */
    AGE_DIVISOR = 250,
    BUSY_DIVISOR = 20, /* an idle program uses less than one part in so many of a CPU */
};

void cadence_follow(struct cadence *cadence, const struct batch *batch)
{
    uint64_t samples = 0;
    FOR_EACH_IN (batch->events, struct event, event) {
        if (event->type == EVENT_SAMPLE)
            samples += event->sample.weight;
        else
            cadence->last_busy = batch->time;
        if (event->type == EVENT_FORK)
            cadence->last_birth = batch->time;
        if (event->type == EVENT_EXEC)
            cadence->last_start = batch->time;
    }
    if (samples * cadence->period * BUSY_DIVISOR > batch->time - cadence->last_batch)
        cadence->last_busy = batch->time;
    if (!cadence->last_batch)
        cadence->last_start = cadence->last_busy = batch->time;
    cadence->last_batch = batch->time;
}

bool cadence_is_idle(const struct cadence *cadence, uint64_t now)
{
    return cadence->last_batch && !cadence->is_wall && now > cadence->last_busy + IDLE_TIME;
}

uint64_t cadence_interval(const struct cadence *cadence, struct cadence_needs needs, uint64_t now)
{
    /* A thread's blocks are seen only once its birth is known, and it may soon be gone. */
    if (cadence->is_wall && now < cadence->last_birth + SECOND)
        return MILLISECOND;
    uint64_t age = now - MIN(now, MAX(cadence->last_start, needs.last_churn));
    uint64_t interval = CLAMP(age / AGE_DIVISOR, SHORTEST, LONGEST_BUSY);
    if (needs.is_urgent || cadence->is_wall || !cadence->last_batch)
        interval = SHORTEST;
    else if (cadence_is_idle(cadence, now))
        interval = CLAMP((now - cadence->last_busy - IDLE_TIME) / 2, interval, LONGEST_IDLE);
    return cadence->is_crowded ? CLAMP(needs.ring_time / 4, SHORTEST / 2, interval) : interval;
}
