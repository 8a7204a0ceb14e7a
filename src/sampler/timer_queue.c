#include "sampler/timer_queue.h"

#include "base/clock.h"
#include "base/containers/search.h"

/* A change is noticed this much later at most, as a share of the time that nothing changed. */
enum {
    IDLE_DIVISOR = 32
};

static int compare_dues(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct timer *left = a, *right = b;
    return COMPARE(left->due, right->due);
}

void timer_queue_set(GSequence *timers, struct timer *timer, uint64_t due)
{
    timer_queue_cancel(timer);
    timer->due = due;
    timer->place = g_sequence_insert_sorted(timers, timer, compare_dues, NULL);
}

void timer_queue_cancel(struct timer *timer)
{
    g_clear_pointer(&timer->place, g_sequence_remove);
}

static struct timer *earliest(GSequence *timers)
{
    return g_sequence_is_empty(timers) ? NULL : g_sequence_get(g_sequence_get_begin_iter(timers));
}

uint64_t timer_queue_next(GSequence *timers)
{
    const struct timer *first = earliest(timers);
    return first ? first->due : UINT64_MAX;
}

void *timer_queue_take(GSequence *timers, uint64_t time)
{
    struct timer *first = earliest(timers);
    if (!first || first->due > time)
        return NULL;
    timer_queue_cancel(first);
    return first;
}

uint64_t timer_queue_after_idling(uint64_t now, uint64_t idle_time, uint64_t shortest,
                                  uint64_t longest)
{
    uint64_t interval = MAX(shortest, MIN(idle_time / IDLE_DIVISOR, longest));
    /* On a common grid, one wake-up serves many idle threads. */
    uint64_t grid = interval > 2 * MAX(shortest, MILLISECOND) ? 2 * MILLISECOND : 1;
    uint64_t due = (now + interval) / grid * grid;
    return due < now + shortest ? due + grid : due;
}
