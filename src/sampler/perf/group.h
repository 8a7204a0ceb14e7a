/*
 * Opens a perf event group: the event that takes samples, and those that are read along with it.
 * The group is first tried on our own thread.
 */
#pragma once

#include "sampler/events/counters.h"
#include "sampler/perf/ring.h"

struct perf_group {
    size_t count;
    struct perf_event_attr members[COUNTER_SET_MAX]; /* the first leads */
    GArray *core_kinds;
    bool is_partial; /* some kind of core lacks the events */
};

/*
 * Asks for all that would help, and does without what this kernel or this user cannot have. But an
 * event that the user named is never dropped or replaced. `set` may be NULL.
 */
bool perf_group_init(struct perf_group *group, const struct counter_set *set, uint32_t hz,
                     GError **error);
void perf_group_clear(struct perf_group *group);

/* Fills in the attributes for one CPU. False if that kind of core lacks the events. */
bool perf_group_on_cpu(const struct perf_group *group, int cpu,
                       struct perf_event_attr members[static COUNTER_SET_MAX]);

struct perf_reading {
    uint64_t running_time, lost;
};

/* Reads a leader that was opened from this group. */
struct perf_reading perf_group_read(const struct perf_group *group, int fd);
