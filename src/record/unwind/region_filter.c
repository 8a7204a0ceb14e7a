#include "record/unwind/region_filter.h"

#include "base/clock.h"
#include "base/containers/search.h"
#include "base/lock.h"

#define LINGER_TIME (2 * SECOND)
/* Longer than any stretch that one sample stands for. */
#define MEMORY_TIME SECOND

/* From `time` until the next change, so many processes, or the user, have sampling on.
 */
struct change {
    uint64_t time;
    int holders;
};

struct region_filter {
    struct sampler *sampler;
    atomic_bool has_regions;

    GMutex lock;
    GArray *changes; /* ascending, and never empty */
    bool is_paused, sampler_is_on;
    int open_regions;
    uint64_t region_start, region_end; /* the latest */
    uint64_t on_since, region_time, missed_time;
};

static struct change *change_at(const struct region_filter *filter, size_t index)
{
    return &g_array_index(filter->changes, struct change, index);
}

/* The index of the change that holds at `time`. */
static size_t find(const struct region_filter *filter, uint64_t time)
{
    size_t count = SEARCH_COUNT(filter->changes->len, i, change_at(filter, i)->time <= time);
    return MAX(count, 1) - 1;
}

static void hold(struct region_filter *filter, int step, uint64_t time)
{
    size_t index = find(filter, time);
    struct change change = {MAX(time, change_at(filter, index)->time),
                            change_at(filter, index)->holders};
    g_array_insert_val(filter->changes, ++index, change);
    for (; index < filter->changes->len; index++)
        change_at(filter, index)->holders += step;
}

static void switch_sampler(struct region_filter *filter)
{
    bool is_wanted = !filter->is_paused || filter->open_regions > 0 ||
                     (filter->region_end && clock_now() < filter->region_end + LINGER_TIME);
    if (is_wanted == filter->sampler_is_on)
        return;
    filter->sampler_is_on = is_wanted;
    sampler_set_paused(filter->sampler, !is_wanted);
    filter->on_since = clock_now();
}

struct region_filter *region_filter_create(struct sampler *sampler, bool is_paused)
{
    struct region_filter *filter = g_new(struct region_filter, 1);
    *filter =
        (struct region_filter){sampler, .changes = g_array_new(false, false, sizeof(struct change)),
                               .is_paused = is_paused, .sampler_is_on = !is_paused};
    g_mutex_init(&filter->lock);
    g_array_append_vals(filter->changes, &(struct change){.holders = !is_paused}, 1);
    return filter;
}

void region_filter_destroy(struct region_filter *filter)
{
    g_mutex_clear(&filter->lock);
    g_array_unref(filter->changes);
    g_free(filter);
}

void region_filter_set_paused(struct region_filter *filter, bool is_paused)
{
    AUTO_LOCK(&filter->lock);
    if (is_paused != filter->is_paused)
        hold(filter, is_paused ? -1 : 1, clock_now());
    filter->is_paused = is_paused;
    switch_sampler(filter);
}

void region_filter_mark_region(struct region_filter *filter, bool is_open, uint64_t time)
{
    AUTO_LOCK(&filter->lock);
    time = MIN(time, clock_now());
    filter->has_regions = true;
    hold(filter, is_open ? 1 : -1, time);
    if (is_open && filter->open_regions++ == 0) {
        filter->region_start = time;
        switch_sampler(filter);
    } else if (!is_open && --filter->open_regions == 0) {
        filter->region_end = MAX(time, filter->region_start);
        filter->region_time += filter->region_end - filter->region_start;
        filter->missed_time += CLAMP(filter->on_since, filter->region_start, filter->region_end) -
                               filter->region_start;
    }
}

void region_filter_advance(struct region_filter *filter, uint64_t time)
{
    AUTO_LOCK(&filter->lock);
    size_t stale = find(filter, time - MIN(time, MEMORY_TIME));
    if (stale > filter->changes->len / 2)
        g_array_remove_range(filter->changes, 0, stale);
    switch_sampler(filter);
}

bool region_filter_has_regions(const struct region_filter *filter)
{
    return filter->has_regions;
}

uint64_t region_filter_overlap(struct region_filter *filter, uint64_t start, uint64_t end)
{
    AUTO_LOCK(&filter->lock);
    uint64_t overlap = 0;
    for (size_t i = find(filter, start); start < end; i++) {
        uint64_t next =
            i + 1 < filter->changes->len ? MIN(change_at(filter, i + 1)->time, end) : end;
        if (change_at(filter, i)->holders > 0)
            overlap += next - start;
        start = next;
    }
    return overlap;
}

double region_filter_missed_share(struct region_filter *filter)
{
    AUTO_LOCK(&filter->lock);
    return filter->region_time ? (double)filter->missed_time / filter->region_time : 0;
}
