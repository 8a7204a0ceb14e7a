#include "sampler/perf/group.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "arch/arch.h"
#include "base/auto.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "sampler/events/core_kinds.h"
#include "sampler/perf/refusal.h"

/* Long enough for a group to get its turn when the counters are shared. */
#define TRIAL_TIME (200 * MILLISECOND)

enum {
    READING_PERIOD = 127
};

struct trial {
    int fds[COUNTER_SET_MAX];
    size_t opened;
    int failure; /* of the next one */
};

static void trial_clear(struct trial *trial)
{
    while (trial->opened > 0)
        close(trial->fds[--trial->opened]);
}

bool perf_group_on_cpu(const struct perf_group *group, int cpu,
                       struct perf_event_attr members[static COUNTER_SET_MAX])
{
    for (size_t i = 0; i < group->count; i++) {
        members[i] = group->members[i];
        if (!core_kinds_adapt(group->core_kinds, cpu, &members[i]))
            return false;
    }
    return true;
}

/* Opens the group on ourselves. With `cpu` -1 it follows us everywhere. */
static struct trial try_on_cpu(const struct perf_group *group, int cpu)
{
    struct trial trial = {0};
    struct perf_event_attr members[COUNTER_SET_MAX];
    if (!perf_group_on_cpu(group, cpu, members))
        trial.failure = ENODEV;
    while (!trial.failure && trial.opened < group->count) {
        int fd = perf_open_member(&members[trial.opened], 0, cpu, trial.opened ? trial.fds[0] : -1);
        if (fd < 0)
            trial.failure = errno;
        else
            trial.fds[trial.opened++] = fd;
    }
    return trial;
}

/* Returns 0 if every kind of core that has the events takes them. Else sets `*culprit`. */
static int try_everywhere(const struct perf_group *group, size_t *culprit)
{
    const uint32_t *kinds = (const uint32_t *)group->core_kinds->data;
    int result = ENOENT;
    *culprit = 0;
    for (size_t cpu = 0; cpu < MAX(group->core_kinds->len, 1); cpu++) {
        if (cpu > 0 && kinds[cpu] == kinds[cpu - 1])
            continue;
        AUTO_CLEAR(trial) trial = try_on_cpu(group, group->core_kinds->len ? (int)cpu : -1);
        if (trial.failure == ENODEV && group->core_kinds->len)
            continue;
        *culprit = trial.opened;
        if (trial.failure)
            return trial.failure;
        result = 0;
    }
    return result;
}

static bool is_accepted(const struct perf_group *group)
{
    return try_everywhere(group, &(size_t){0}) == 0;
}

static void describe_clock(struct perf_group *group, uint32_t hz)
{
    struct perf_event_attr *clock = &group->members[0];
    group->count = 1;
    *clock = perf_attribute(PERF_COUNT_SW_TASK_CLOCK);
    clock->inherit = true;
    clock->sample_period = SECOND / hz;
    clock->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock->sample_regs_user = arch_host()->perf_registers;
    clock->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
    if (!is_accepted(group))
        clock->read_format &= ~PERF_FORMAT_LOST;

    struct perf_event_attr without_kernel = *clock;
    clock->exclude_kernel = false;
    clock->sample_type |= PERF_SAMPLE_CALLCHAIN;
    clock->exclude_callchain_user = true;
    if (!is_accepted(group))
        *clock = without_kernel;
}

static bool add_member(struct perf_group *group, const struct counter *counter, bool sees_kernel,
                       GError **error)
{
    if (counter_needs_kernel(counter) && !sees_kernel)
        return error_set_code(
            error, ERROR_PERMISSION,
            "the event '%s' happens in the kernel, which you may not watch; run as "
            "root, or 'sudo sysctl kernel.perf_event_paranoid=1'",
            counter->name);
    struct perf_event_attr *member = &group->members[group->count];
    if (group->count++ > 0) {
        *member = perf_attribute(0);
        member->disabled = false;
        member->inherit = true;
    }
    member->type = counter->type;
    member->config = counter->config;
    member->config1 = counter->config1;
    member->config2 = counter->config2;
    member->exclude_user = counter->excludes_user;
    member->exclude_kernel = counter->excludes_kernel || !sees_kernel;
    return true;
}

static bool has_pmu(const struct perf_group *group)
{
    struct perf_group cycles = {
        1, {perf_attribute(PERF_COUNT_HW_CPU_CYCLES)}, .core_kinds = group->core_kinds};
    cycles.members[0].type = PERF_TYPE_HARDWARE;
    return is_accepted(&cycles);
}

static bool explain(const struct perf_group *group, const struct counter_set *set, size_t culprit,
                    int failure, GError **error)
{
    const struct counter *counter = &set->counters[culprit];
    struct perf_group alone = {1, {group->members[culprit]}, .core_kinds = group->core_kinds};
    alone.members[0].sample_period = 0;
    if (failure == EACCES || failure == EPERM || failure == EMFILE)
        return perf_refusal_explain(failure, error) || error_prefix(error, "'%s'", counter->name);
    if (counter_is_hardware(counter) && !has_pmu(group))
        return error_set(error,
                         "cannot count '%s': this machine has no hardware counters, as is usual "
                         "in a virtual one; 'jitscope doctor' lists the events that work",
                         counter->name);
    if (!is_accepted(&alone))
        return error_set(error,
                         "this processor lacks the event '%s' (%s); 'jitscope doctor' "
                         "lists the events that work",
                         counter->name, g_strerror(failure));
    if (culprit == 0)
        return error_set(error,
                         "'%s' can be counted here but cannot take samples (%s); put another "
                         "event first, as in -e task-clock,%s",
                         counter->name, g_strerror(failure), counter->name);
    return error_set(error,
                     "the group is too large for this processor: '%s' does not fit beside the "
                     "%zu before it; name fewer events",
                     counter->name, culprit);
}

struct perf_reading perf_group_read(const struct perf_group *group, int fd)
{
    /* The value or the number of members, the time, and then the leader's part comes first. */
    uint64_t words[2 + 3 * COUNTER_SET_MAX] = {0}, format = group->members[0].read_format;
    if (read(fd, words, sizeof words) <= 0)
        return (struct perf_reading){0};
    return (struct perf_reading){
        words[1], format & PERF_FORMAT_LOST ? words[format & PERF_FORMAT_GROUP ? 4 : 2] : 0};
}

/* The kernel accepts a group that would fit if its watchdog did not hold a counter for good. */
static bool check_it_runs(const struct perf_group *group, GError **error)
{
    AUTO_CLEAR(trial) trial = try_on_cpu(group, -1);
    if (trial.failure || group->core_kinds->len)
        return true;
    ioctl(trial.fds[0], PERF_EVENT_IOC_ENABLE, 0);
    for (uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + TRIAL_TIME;
         clock_read(CLOCK_THREAD_CPUTIME_ID) < end;)
        if (perf_group_read(group, trial.fds[0]).running_time > 0)
            return true;
    return error_set(error,
                     "the group is too large for the counters that are free; name fewer events, "
                     "or free one with 'sudo sysctl kernel.nmi_watchdog=0'");
}

/*
 * Page faults and the like come in bursts that are spent in the kernel, where a plain user gets no
 * sample. So that a burst does not go to whatever runs next, they also take readings of their own.
 */
static void add_readings(struct perf_group *group, const struct counter_set *set)
{
    const struct perf_event_attr *leader = &group->members[0];
    for (size_t i = 1; i < group->count; i++) {
        struct perf_event_attr *member = &group->members[i];
        if (counter_is_hardware(&set->counters[i]) || counter_is_clock(&set->counters[i]))
            continue;
        member->sample_period = READING_PERIOD;
        member->sample_type = leader->sample_type;
        member->sample_regs_user = leader->sample_regs_user;
        member->read_format = leader->read_format;
        member->exclude_callchain_user = true;
    }
}

/*
 * We never ask for `precise_ip`. Such a sample has the pc of the event, but the stack, and on many
 * kernels the other registers, of the later interrupt (arch/x86/events/intel/ds.c and amd/ibs.c).
 * Unwinding that gives false callers.
 */
static void choose_extras(struct perf_group *group, const struct counter_set *set)
{
    struct perf_event_attr *leader = &group->members[0];
    if (group->count > 1) {
        leader->sample_type |= PERF_SAMPLE_ID | PERF_SAMPLE_READ;
        leader->read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
        add_readings(group, set);
        /* Before Linux 6.12, such a group cannot be inherited. */
        bool is_inherited = is_accepted(group);
        for (size_t i = 0; i < group->count; i++)
            group->members[i].inherit = is_inherited;
    }
    struct perf_event_attr members[COUNTER_SET_MAX];
    for (size_t cpu = 0; cpu < group->core_kinds->len; cpu++)
        group->is_partial |= !perf_group_on_cpu(group, cpu, members);
}

bool perf_group_init(struct perf_group *group, const struct counter_set *set, uint32_t hz,
                     GError **error)
{
    *group = (struct perf_group){.core_kinds = core_kinds_read(CORE_KINDS_FOLDER)};
    describe_clock(group, hz);
    size_t culprit;
    int failure = try_everywhere(group, &culprit);
    if (failure || !set)
        return !failure || perf_refusal_explain(failure, error);
    bool sees_kernel = !group->members[0].exclude_kernel;
    group->count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (!add_member(group, &set->counters[i], sees_kernel, error))
            return false;
    group->members[0].sample_period = set->period;
    if ((failure = try_everywhere(group, &culprit)))
        return explain(group, set, culprit, failure, error);
    choose_extras(group, set);
    return check_it_runs(group, error);
}

void perf_group_clear(struct perf_group *group)
{
    g_clear_pointer(&group->core_kinds, g_array_unref);
}
