#include "sampler/perf/events.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "base/portability/perf_flags.h"

/* The other roles are levels. */
enum {
    ROLE_REPORTER = -1,
    ROLE_METER = -2,
};

struct counting {
    const struct perf_group *group;
    struct sampler_totals *totals;
};

void perf_events_init(struct perf_events *events)
{
    struct perf_event_attr *reporter = &events->reporter;
    *reporter = perf_attribute(PERF_COUNT_SW_DUMMY);
    reporter->inherit = reporter->task = reporter->comm = reporter->comm_exec = true;
    reporter->mmap = reporter->mmap2 = true;
    perf_flags_set(reporter, PERF_FLAG_BUILD_ID, true);
    AUTO_CLOSE int trial = perf_open(reporter, 0, -1);
    perf_flags_set(reporter, PERF_FLAG_BUILD_ID, trial >= 0);
    events->pool = perf_fd_pool_create(events->rings, 2);
}

void perf_events_widen(struct perf_events *events)
{
    events->is_system_wide = true;
    struct perf_event_attr *leader = &events->group.members[0];
    if (leader->type == PERF_TYPE_SOFTWARE && leader->config == PERF_COUNT_SW_TASK_CLOCK &&
        events->group.count == 1)
        leader->config = PERF_COUNT_SW_CPU_CLOCK;
    leader->exclude_idle = true;
}

void perf_events_clear(struct perf_events *events)
{
    g_clear_pointer(&events->pool, perf_fd_pool_destroy);
    perf_group_clear(&events->group);
}

static bool is_on(const struct perf_events *events, int role)
{
    return role == ROLE_REPORTER ||
           (!events->is_paused && (role == ROLE_METER || role == (int)events->copy_policy.level));
}

enum start {
    START_NOW,
    START_AT_EXEC,
    START_AT_SWITCH,
};

static void set_start(struct perf_event_attr *attribute, enum start start, bool is_wanted)
{
    attribute->disabled = !(is_wanted && start == START_NOW);
    attribute->enable_on_exec = is_wanted && start == START_AT_EXEC;
}

static int open_groups(struct perf_events *events, pid_t tid, enum start start)
{
    int failure = 0;
    for (int level = 0; level < (int)events->copy_policy.count; level++) {
        for (size_t i = 0; i < events->rings->len && !failure; i++) {
            const struct perf_ring *ring = &g_array_index(events->rings, struct perf_ring, i);
            struct perf_event_attr members[COUNTER_SET_MAX];
            if (!perf_group_on_cpu(&events->group, ring->cpu, members))
                continue;
            for (size_t j = 0; j < events->group.count; j++)
                members[j].sample_stack_user =
                    members[j].sample_period ? events->copy_policy.sizes[level] : 0;
            set_start(&members[0], start, is_on(events, level));
            failure =
                perf_fd_pool_open(events->pool, members, events->group.count, tid, ring, level);
        }
    }
    return failure;
}

int perf_events_open_thread(struct perf_events *events, pid_t tid, bool awaits_exec)
{
    int failure = 0;
    struct perf_event_attr reporter = events->reporter;
    set_start(&reporter, awaits_exec ? START_AT_EXEC : START_NOW, true);
    for (size_t i = 0; i < events->rings->len && !failure; i++)
        failure =
            perf_fd_pool_open(events->pool, &reporter, 1, tid,
                              &g_array_index(events->rings, struct perf_ring, i), ROLE_REPORTER);
    enum start start = awaits_exec ? START_AT_EXEC : START_AT_SWITCH;
    if (!failure && !events->is_system_wide) {
        struct perf_event_attr meter = perf_attribute(PERF_COUNT_SW_TASK_CLOCK);
        meter.inherit = true;
        set_start(&meter, start, is_on(events, ROLE_METER));
        failure = perf_fd_pool_open(events->pool, &meter, 1, tid, NULL, ROLE_METER);
    }
    return failure ?: open_groups(events, tid, start);
}

static void add_counts(int fd, int role, void *context)
{
    const struct counting *counting = context;
    uint64_t time;
    if (role == ROLE_METER && read(fd, &time, sizeof time) > 0)
        counting->totals->cpu_time += time;
    if (role < 0)
        return;
    struct perf_reading reading = perf_group_read(counting->group, fd);
    counting->totals->counted_time += reading.running_time;
    counting->totals->lost += reading.lost;
}

struct sampler_totals perf_events_count(struct perf_events *events)
{
    struct sampler_totals totals = events->closed;
    perf_fd_pool_visit(events->pool, add_counts, &(struct counting){&events->group, &totals});
    if (!events->has_counters)
        totals.counted_time = 0;
    return totals;
}

/* A thread whose group cannot be opened shows as time in which nothing was counted. */
void perf_events_follow(struct perf_events *events, const struct batch *batch)
{
    for (size_t i = 0;
         !events->group.members[0].inherit && !events->is_system_wide && i < batch->events->len;
         i++) {
        const struct event *event = batch_event(batch, i);
        if (event->type == EVENT_FORK)
            open_groups(events, event->tid, START_NOW);
        else if (event->type == EVENT_EXIT)
            perf_fd_pool_close_own(events->pool, event->tid, add_counts,
                                   &(struct counting){&events->group, &events->closed});
    }
}

/* An ioctl visits every thread that inherited the event, so levels that are known to be off get
 * none. */
static void disable_unwanted(int fd, int role, void *context)
{
    const struct perf_events *events = context;
    if (!is_on(events, role) &&
        (role < 0 || role == (int)events->copy_policy.level || role == (int)events->left_level))
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void enable_wanted(int fd, int role, void *events)
{
    if (role != ROLE_REPORTER && is_on(events, role))
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

void perf_events_switch(struct perf_events *events)
{
    /* The counts of two groups that ran at once could not be told apart. */
    if (events->has_counters)
        perf_fd_pool_visit(events->pool, disable_unwanted, events);
    perf_fd_pool_visit(events->pool, enable_wanted, events);
    if (!events->handover_time)
        events->handover_time = clock_now();
    if (!events->has_counters)
        perf_fd_pool_visit(events->pool, disable_unwanted, events);
}

static bool is_duplicate(const struct perf_events *events, const struct event *event)
{
    if (event->type != EVENT_SAMPLE || event->sample.stack_limit == 0)
        return false;
    unsigned level = stack_copy_policy_level_for(&events->copy_policy, event->sample.stack_limit);
    return level ==
           (event->time < events->handover_time ? events->copy_policy.level : events->left_level);
}

void perf_events_drop_duplicates(const struct perf_events *events, struct batch *batch)
{
    if (events->has_counters || events->left_level == events->copy_policy.level)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < batch->events->len; i++)
        if (!is_duplicate(events, batch_event(batch, i)) && kept++ < i)
            *batch_event(batch, kept - 1) = *batch_event(batch, i);
    g_array_set_size(batch->events, kept);
}
