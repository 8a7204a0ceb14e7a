#include "sampler/agenda.h"

#include "base/clock.h"
#include "base/search.h"

/* A change is noticed this much later at most, as a share of the time that nothing changed. */
enum {
    IDLE_DIVISOR = 32
};

static int compare_dues(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct appointment *left = a, *right = b;
    return COMPARE(left->due, right->due);
}

void agenda_set(GSequence *agenda, struct appointment *appointment, uint64_t due)
{
    agenda_cancel(appointment);
    appointment->due = due;
    appointment->place = g_sequence_insert_sorted(agenda, appointment, compare_dues, NULL);
}

void agenda_cancel(struct appointment *appointment)
{
    g_clear_pointer(&appointment->place, g_sequence_remove);
}

static struct appointment *earliest(GSequence *agenda)
{
    return g_sequence_is_empty(agenda) ? NULL : g_sequence_get(g_sequence_get_begin_iter(agenda));
}

uint64_t agenda_next(GSequence *agenda)
{
    const struct appointment *first = earliest(agenda);
    return first ? first->due : UINT64_MAX;
}

void *agenda_take(GSequence *agenda, uint64_t time)
{
    struct appointment *first = earliest(agenda);
    if (!first || first->due > time)
        return NULL;
    agenda_cancel(first);
    return first;
}

uint64_t agenda_after_idling(uint64_t now, uint64_t idle_time, uint64_t shortest, uint64_t longest)
{
    uint64_t interval = MAX(shortest, MIN(idle_time / IDLE_DIVISOR, longest));
    /* On a common grid, one wake-up serves many idle threads. */
    uint64_t grid = interval > 2 * MAX(shortest, MILLISECOND) ? 2 * MILLISECOND : 1;
    uint64_t due = (now + interval) / grid * grid;
    return due < now + shortest ? due + grid : due;
}
