#include "record/gate.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/search.h"

#define LINGER_TIME (2 * SECOND)
/* Longer than any stretch that one sample stands for. */
#define MEMORY_TIME SECOND

/* From `time` until the next change, so many processes, or the user, hold the gate open. */
struct change {
    uint64_t time;
    int holders;
};

struct gate {
    struct sampler *sampler;
    atomic_bool has_regions;

    GMutex lock;
    GArray *changes; /* ascending, and never empty */
    bool is_paused, sampler_is_on;
    int open_regions;
    uint64_t region_start, region_end; /* the latest */
    uint64_t on_since, region_time, missed_time;
};

static struct change *change_at(const struct gate *gate, size_t index)
{
    return &g_array_index(gate->changes, struct change, index);
}

/* The index of the change that holds at `time`. */
static size_t find(const struct gate *gate, uint64_t time)
{
    size_t count = SEARCH_COUNT(gate->changes->len, i, change_at(gate, i)->time <= time);
    return MAX(count, 1) - 1;
}

static void hold(struct gate *gate, int step, uint64_t time)
{
    size_t index = find(gate, time);
    struct change change = {MAX(time, change_at(gate, index)->time),
                            change_at(gate, index)->holders};
    g_array_insert_val(gate->changes, ++index, change);
    for (; index < gate->changes->len; index++)
        change_at(gate, index)->holders += step;
}

static void switch_sampler(struct gate *gate)
{
    bool is_wanted = !gate->is_paused || gate->open_regions > 0 ||
                     (gate->region_end && clock_now() < gate->region_end + LINGER_TIME);
    if (is_wanted == gate->sampler_is_on)
        return;
    gate->sampler_is_on = is_wanted;
    gate->sampler->engine->set_paused(gate->sampler, !is_wanted);
    gate->on_since = clock_now();
}

struct gate *gate_create(struct sampler *sampler, bool is_paused)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){sampler, .changes = g_array_new(false, false, sizeof(struct change)),
                          .is_paused = is_paused, .sampler_is_on = !is_paused};
    g_mutex_init(&gate->lock);
    g_array_append_vals(gate->changes, &(struct change){.holders = !is_paused}, 1);
    return gate;
}

void gate_destroy(struct gate *gate)
{
    g_mutex_clear(&gate->lock);
    g_array_unref(gate->changes);
    g_free(gate);
}

void gate_set_paused(struct gate *gate, bool is_paused)
{
    AUTO_LOCK(&gate->lock);
    if (is_paused != gate->is_paused)
        hold(gate, is_paused ? -1 : 1, clock_now());
    gate->is_paused = is_paused;
    switch_sampler(gate);
}

void gate_mark_region(struct gate *gate, bool is_open, uint64_t time)
{
    AUTO_LOCK(&gate->lock);
    time = MIN(time, clock_now());
    gate->has_regions = true;
    hold(gate, is_open ? 1 : -1, time);
    if (is_open && gate->open_regions++ == 0) {
        gate->region_start = time;
        switch_sampler(gate);
    } else if (!is_open && --gate->open_regions == 0) {
        gate->region_end = MAX(time, gate->region_start);
        gate->region_time += gate->region_end - gate->region_start;
        gate->missed_time +=
            CLAMP(gate->on_since, gate->region_start, gate->region_end) - gate->region_start;
    }
}

void gate_advance(struct gate *gate, uint64_t time)
{
    AUTO_LOCK(&gate->lock);
    size_t stale = find(gate, time - MIN(time, MEMORY_TIME));
    if (stale > gate->changes->len / 2)
        g_array_remove_range(gate->changes, 0, stale);
    switch_sampler(gate);
}

bool gate_has_regions(const struct gate *gate)
{
    return gate->has_regions;
}

uint64_t gate_overlap(struct gate *gate, uint64_t start, uint64_t end)
{
    AUTO_LOCK(&gate->lock);
    uint64_t overlap = 0;
    for (size_t i = find(gate, start); start < end; i++) {
        uint64_t next = i + 1 < gate->changes->len ? MIN(change_at(gate, i + 1)->time, end) : end;
        if (change_at(gate, i)->holders > 0)
            overlap += next - start;
        start = next;
    }
    return overlap;
}

double gate_missed_share(struct gate *gate)
{
    AUTO_LOCK(&gate->lock);
    return gate->region_time ? (double)gate->missed_time / gate->region_time : 0;
}
