#include "sampler/perf_events.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"

/* The other roles are rungs. */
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
    reporter->mmap = reporter->mmap2 = reporter->build_id = true;
    AUTO_CLOSE int trial = perf_open(reporter, 0, -1);
    reporter->build_id = trial >= 0;
    events->bank = perf_bank_create(events->rings);
}

void perf_events_clear(struct perf_events *events)
{
    g_clear_pointer(&events->bank, perf_bank_destroy);
    perf_group_clear(&events->group);
}

static bool is_on(const struct perf_events *events, int role)
{
    return role == ROLE_REPORTER ||
           (!events->is_paused && (role == ROLE_METER || role == (int)events->ladder.rung));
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
    for (int rung = 0; rung < (int)events->ladder.count; rung++) {
        for (size_t i = 0; i < events->rings->len && !failure; i++) {
            const struct perf_ring *ring = &g_array_index(events->rings, struct perf_ring, i);
            struct perf_event_attr members[COUNTER_SET_MAX];
            if (!perf_group_on_cpu(&events->group, ring->cpu, members))
                continue;
            for (size_t j = 0; j < events->group.count; j++)
                members[j].sample_stack_user =
                    members[j].sample_period ? events->ladder.sizes[rung] : 0;
            set_start(&members[0], start, is_on(events, rung));
            failure = perf_bank_open(events->bank, members, events->group.count, tid, ring, rung);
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
        failure = perf_bank_open(events->bank, &reporter, 1, tid,
                                 &g_array_index(events->rings, struct perf_ring, i), ROLE_REPORTER);
    enum start start = awaits_exec ? START_AT_EXEC : START_AT_SWITCH;
    if (!failure) {
        struct perf_event_attr meter = perf_attribute(PERF_COUNT_SW_TASK_CLOCK);
        meter.inherit = true;
        set_start(&meter, start, is_on(events, ROLE_METER));
        failure = perf_bank_open(events->bank, &meter, 1, tid, NULL, ROLE_METER);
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
    perf_bank_visit(events->bank, add_counts, &(struct counting){&events->group, &totals});
    if (!events->has_counters)
        totals.counted_time = 0;
    return totals;
}

/* A thread whose group cannot be opened shows as time in which nothing was counted. */
void perf_events_follow(struct perf_events *events, const struct batch *batch)
{
    for (size_t i = 0; !events->group.members[0].inherit && i < batch->events->len; i++) {
        const struct event *event = batch_event(batch, i);
        if (event->type == EVENT_FORK)
            open_groups(events, event->tid, START_NOW);
        else if (event->type == EVENT_EXIT)
            perf_bank_close_own(events->bank, event->tid, add_counts,
                                &(struct counting){&events->group, &events->closed});
    }
}

/* An ioctl visits every thread that inherited the event, so rungs that are known to be off get
 * none. */
static void disable_unwanted(int fd, int role, void *context)
{
    const struct perf_events *events = context;
    if (!is_on(events, role) &&
        (role < 0 || role == (int)events->ladder.rung || role == (int)events->left_rung))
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
        perf_bank_visit(events->bank, disable_unwanted, events);
    perf_bank_visit(events->bank, enable_wanted, events);
    if (!events->handover_time)
        events->handover_time = clock_now();
    if (!events->has_counters)
        perf_bank_visit(events->bank, disable_unwanted, events);
}

static bool is_duplicate(const struct perf_events *events, const struct event *event)
{
    if (event->type != EVENT_SAMPLE || event->sample.stack_limit == 0)
        return false;
    unsigned rung = ladder_rung_for(&events->ladder, event->sample.stack_limit);
    return rung == (event->time < events->handover_time ? events->ladder.rung : events->left_rung);
}

void perf_events_drop_duplicates(const struct perf_events *events, struct batch *batch)
{
    if (events->has_counters || events->left_rung == events->ladder.rung)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < batch->events->len; i++)
        if (!is_duplicate(events, batch_event(batch, i)) && kept++ < i)
            *batch_event(batch, kept - 1) = *batch_event(batch, i);
    g_array_set_size(batch->events, kept);
}
