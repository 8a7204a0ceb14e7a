#include "record/unwind/allocations.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers/id_table.h"
#include "base/text.h"
#include "sampler/perf/breakpoint.h"

#define WINDOW (250 * MILLISECOND)
#define SAME_HIT (10 * MILLISECOND)

enum {
    HITS_A_SECOND = 500, /* which cost the program about 1% of one CPU */
    ENOUGH_HITS = 64,    /* to end a window early */
    SHORTEST_INTERVAL = 512 << 10,
    FIRST_INTERVAL = 2 << 20,
    LONGEST_INTERVAL = 64 << 20,
};

/* Only a rate that is well off is followed, so that few threads have drawn by another interval. */
static void adapt(struct allocations *allocations, uint64_t time)
{
    uint64_t length = time - MIN(time, allocations->window_start);
    if (length == 0 || (length < WINDOW && allocations->window_hits < ENOUGH_HITS))
        return;
    double suitable = allocations->window_bytes / clock_seconds(length) / HITS_A_SECOND;
    if (suitable > 1.5 * allocations->wanted || suitable < 0.5 * allocations->wanted)
        allocations->wanted = CLAMP(suitable, SHORTEST_INTERVAL, LONGEST_INTERVAL);
    allocations->window_start = time;
    allocations->window_bytes = allocations->window_hits = 0;
}

static void note_interval(struct allocations *allocations, uint64_t interval)
{
    if (!interval || interval == allocations->history[0].interval)
        return;
    memmove(&allocations->history[1], &allocations->history[0],
            sizeof allocations->history - sizeof *allocations->history);
    allocations->history[0].since = clock_now();
    allocations->history[0].interval = interval;
}

/* 0 before the first. */
static uint64_t interval_at(const struct allocations *allocations, uint64_t time)
{
    size_t age = 0;
    while (age + 1 < ALLOCATIONS_HISTORY && allocations->history[age].since > time)
        age++;
    return allocations->history[age].interval;
}

bool allocations_tend(struct allocations *allocations, struct runtime_process *process,
                      struct sampler *sampler, uint64_t interval, GError **error)
{
    if (allocations->has_failed)
        return true;
    if (!allocations->sampler &&
        (allocations->sampler = runtime_process_allocation_sampler(process, error))) {
        allocations->breakpoint = sampler->engine->break_at(sampler, process->target.pid,
                                                            allocations->sampler->address, error);
        allocations->wanted = FIRST_INTERVAL;
        allocations->window_start = clock_now();
    }
    if (allocations->sampler && allocations->breakpoint) {
        adapt(allocations, process->time);
        uint64_t wanted = sampler->is_paused ? 0 : interval ?: allocations->wanted;
        note_interval(allocations,
                      allocations->sampler->set_interval(allocations->sampler, wanted, error));
    }
    allocations->has_failed = *error;
    return !*error;
}

void allocations_clear(struct allocations *allocations, struct runtime_host *host)
{
    uint64_t lost = allocations->breakpoint ? perf_breakpoint_close(allocations->breakpoint) : 0;
    if (lost)
        runtime_warn(
            host,
            "full buffers lost %s of %s allocation samples, so the bytes are too low; raise "
            "--alloc-interval or 'ulimit -l'",
            TEXT_COUNT(lost), TEXT_COUNT(lost + allocations->hits));
    *allocations = (struct allocations){0};
}

void allocations_note_birth(const struct allocations *allocations,
                            struct thread_allocations *thread, uint64_t time)
{
    thread->interval = interval_at(allocations, time);
}

bool allocations_accept(const struct allocations *allocations, struct thread_allocations *thread,
                        const struct event *hit)
{
    const struct registers *registers = &hit->sample.registers;
    if (!allocations->breakpoint || registers->pc != allocations->sampler->address)
        return false;
    uint32_t state = 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        state = id_table_hash(registers->value[i], state);
    bool is_new = state != thread->last_state || hit->time > thread->last_time + SAME_HIT;
    thread->last_state = state;
    thread->last_time = hit->time;
    return is_new;
}

double allocations_weigh(struct allocations *allocations, struct thread_allocations *thread,
                         uint64_t time, uint64_t size)
{
    double interval = MAX(thread->interval ?: allocations->sampler->first_interval, 1);
    /* An object is hit by a chance of 1 - e^(-size / interval). */
    double bytes = size ? size / -expm1(size / -interval) : interval;
    thread->interval = interval_at(allocations, time);
    allocations->hits++;
    allocations->window_hits++;
    allocations->window_bytes += bytes;
    return bytes;
}
