#include "runtime/hotspot/vm/history.h"

#include "base/clock.h"
#include "base/containers/search.h"

enum {
    MAX_PERIODS = 1 << 14
};

/* The counts were these from the end of one poll until the start of the same or a later one. */
struct period {
    uint64_t start, end;
    struct hotspot_counts counts;
};

struct hotspot_history {
    struct hotspot_counters *counters;
    GArray *periods; /* the first is the VM's birth; the last may be its end, at UINT64_MAX */
    bool threads_hold_still;
};

struct hotspot_history *hotspot_history_create(const struct hotspot_vm *vm, bool threads_hold_still)
{
    struct hotspot_history *history = g_new(struct hotspot_history, 1);
    *history = (struct hotspot_history){hotspot_counters_create(vm),
                                        g_array_new(false, true, sizeof(struct period)),
                                        threads_hold_still};
    g_array_set_size(history->periods, 1);
    return history;
}

void hotspot_history_destroy(struct hotspot_history *history)
{
    hotspot_counters_destroy(history->counters);
    g_array_unref(history->periods);
    g_free(history);
}

static struct period *period_at(const struct hotspot_history *history, size_t index)
{
    return &g_array_index(history->periods, struct period, index);
}

static struct period *latest(const struct hotspot_history *history)
{
    return period_at(history, history->periods->len - 1);
}

bool hotspot_history_has_ended(const struct hotspot_history *history)
{
    return latest(history)->start == UINT64_MAX;
}

void hotspot_history_poll(struct hotspot_history *history)
{
    if (hotspot_history_has_ended(history))
        return;
    struct period next = {.end = clock_now(), .counts = latest(history)->counts};
    if (!hotspot_counters_read(history->counters, &next.counts)) {
        next.start = next.end = UINT64_MAX;
    } else if (memcmp(&next.counts, &latest(history)->counts, sizeof next.counts) == 0) {
        latest(history)->end = next.end;
        return;
    } else {
        next.start = clock_now();
    }
    if (history->periods->len == MAX_PERIODS)
        g_array_remove_range(history->periods, 1, MAX_PERIODS / 2);
    g_array_append_val(history->periods, next);
}

/* The counts at a time are no lower than these. */
static struct hotspot_counts counts_before(const struct hotspot_history *history, uint64_t time)
{
    if (time >= latest(history)->start)
        return latest(history)->counts;
    size_t begun = SEARCH_COUNT(history->periods->len, i, period_at(history, i)->start <= time);
    return period_at(history, begun - 1)->counts;
}

/* And they are no higher than these. */
static struct hotspot_counts counts_after(struct hotspot_history *history, uint64_t time)
{
    if (time > latest(history)->end)
        hotspot_history_poll(history);
    if (time >= latest(history)->start)
        return latest(history)->counts;
    size_t over = SEARCH_COUNT(history->periods->len - 1, i, period_at(history, i)->end < time);
    return period_at(history, over)->counts;
}

bool hotspot_history_may_free(struct hotspot_history *history, enum hotspot_lifetime lifetime,
                              uint64_t from, uint64_t to)
{
    struct hotspot_counts after = counts_after(history, to), before = counts_before(history, from);
    if (lifetime == HOTSPOT_UNTIL_SWEPT)
        return after.sweeps > before.safe_sweeps;
    return (lifetime == HOTSPOT_UNTIL_UNLOADED && after.unloadings > before.unloadings) ||
           after.redefinitions > before.redefinitions ||
           (after.redefinitions > 0 && after.major_collections > before.major_collections);
}

bool hotspot_history_may_reload(struct hotspot_history *history, enum hotspot_lifetime lifetime,
                                uint64_t from, uint64_t to)
{
    struct hotspot_counts after = counts_after(history, to), before = counts_before(history, from);
    /* Each of the two that left needs a collection of its own. */
    bool had_two = !after.collections || after.collections - before.collections > 1;
    return had_two &&
           ((lifetime == HOTSPOT_UNTIL_UNLOADED && after.unloadings > before.unloadings) ||
            after.redefinitions > before.redefinitions);
}

bool hotspot_history_had_come(struct hotspot_history *history, enum hotspot_lifetime predecessors,
                              const struct hotspot_presence *presence, uint64_t time)
{
    return time >= presence->first_seen || history->threads_hold_still ||
           !hotspot_history_may_free(history, predecessors, time, presence->first_seen);
}
