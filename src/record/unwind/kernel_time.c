#include "record/unwind/kernel_time.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/each.h"

enum {
    READING_REST = 200, /* times as long as it took */
    CPUS_OF_A_THREAD = 4,
};

struct reading {
    const GArray *pids;
    struct cpu_ticks ticks;
};

static struct cpu_ticks ticks_of(const GArray *pids)
{
    struct cpu_ticks ticks = {0};
    FOR_EACH_IN (pids, pid_t, pid)
        target_add_cpu_ticks(*pid, &ticks);
    return ticks;
}

void kernel_time_init(struct kernel_time *meter, const GArray *pids)
{
    *meter = (struct kernel_time){pids, .total = ticks_of(pids), .last_reading = clock_now()};
}

static void add_descendant(void *context, struct runtime_process *process)
{
    struct reading *reading = context;
    FOR_EACH_IN (reading->pids, pid_t, pid)
        if (process->target.pid == *pid)
            return;
    target_add_cpu_ticks(process->target.pid, &reading->ticks);
}

static void read_ticks(struct kernel_time *meter, const struct unwind_stage *unwind_stage)
{
    uint64_t now = clock_now(), began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool is_last = !unwind_stage->processes.processes;
    if (now < meter->next_reading && !is_last)
        return;
    struct reading reading = {meter->pids, .ticks = ticks_of(meter->pids)};
    if (!is_last)
        process_table_visit(&unwind_stage->processes, add_descendant, &reading);

    /* The sum falls when a process ends that none of the others waits for. */
    struct cpu_ticks total = {MAX(reading.ticks.user, meter->total.user),
                              MAX(reading.ticks.kernel, meter->total.kernel)};
    if (region_filter_overlap(unwind_stage->regions, meter->last_reading, now) > 0) {
        meter->sampled.user += total.user - meter->total.user;
        meter->sampled.kernel += total.kernel - meter->total.kernel;
    }
    meter->total = total;
    meter->last_reading = now;
    meter->next_reading = now + READING_REST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
}

uint64_t kernel_time_estimate(struct kernel_time *meter, const struct unwind_stage *unwind_stage,
                              uint64_t cpu_time, uint64_t missed)
{
    read_ticks(meter, unwind_stage);
    double tick = (double)SECOND / sysconf(_SC_CLK_TCK);
    double kernel = meter->sampled.kernel, ticked = (kernel + meter->sampled.user) * tick;
    double likely = kernel * tick * cpu_time / MAX(ticked, MAX(cpu_time, 1));
    double at_most = likely + (2 * sqrt(kernel) + 1) * tick;

    /* Ticks are coarse. What last periods cannot explain is the kernel's, if ticks allow it. */
    double last_periods = (double)unwind_stage->counts.threads * unwind_stage->period;
    double estimate = CLAMP(missed - last_periods, likely, at_most);

    /*
     * A process that met no tick reports only user time, and one that nobody waits for reports
     * nothing. For those we go by last periods alone, and allow for one on each of several CPUs.
     */
    uint64_t ended = unwind_stage->processes.ended_processes;
    double untold = ended ? ended * tick + MAX(cpu_time - ticked, 0) : 0;
    double beyond = missed - last_periods * MIN(g_get_num_processors(), CPUS_OF_A_THREAD);
    return MIN(missed, (uint64_t)MAX(estimate, MIN(beyond, at_most + untold)));
}
