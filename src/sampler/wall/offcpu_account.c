#include "sampler/wall/offcpu_account.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "target/status.h"

/* The schedstat of a running thread lags by up to one tick of the kernel. */
#define LONGEST_TICK (10 * MILLISECOND)
/* A long block is copied again at doubling ages, in case its code was not yet known to us. */
#define FIRST_RECOPY (50 * MILLISECOND)

struct poll {
    uint64_t time, gap;
    struct task_schedule schedule;
    struct task_call call;
    struct batch *batch;
};

void offcpu_account_start(struct offcpu_account *account, uint64_t birth)
{
    *account = (struct offcpu_account){account->task, account->period, account->copy_size,
                                       account->deep_threads, .block = account->block};
    account->last_poll = account->last_change = birth ?: clock_now();
    /* What is carried at the end is dropped, so a random start keeps brief threads' sum right. */
    for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
        account->carried[state] = g_random_double() * account->period;
    if (!birth)
        task_read_schedule(&account->task, &account->schedule);
    account->origin = account->last_poll - account->schedule.run_time - account->schedule.wait_time;
}

static uint32_t weigh(struct offcpu_account *account, enum thread_state state, uint64_t duration)
{
    if (state == THREAD_BLOCKED)
        account->blocked_time += duration;
    duration += account->carried[state];
    account->carried[state] = duration % account->period;
    return duration / account->period;
}

static void report(struct offcpu_account *account, const struct poll *poll, enum thread_state state,
                   enum offcpu_place place, uint64_t duration)
{
    struct event event = {
        EVENT_OFFCPU, account->task.pid, account->task.tid, poll->time,
        .offcpu = {place, state, weigh(account, state, duration), account->block}};
    if (event.offcpu.weight)
        batch_put(poll->batch, event, NULL);
}

/* The blocked time that has not been reported. It is too high while the thread is runnable. */
static uint64_t owed(const struct offcpu_account *account, const struct poll *poll)
{
    int64_t rest = poll->time - account->origin - poll->schedule.run_time -
                   poll->schedule.wait_time - account->blocked_time;
    return MAX(rest, 0);
}

/* False if the thread moved meanwhile, or it is only the ptrace engine that holds it. */
static bool copy_block(struct offcpu_account *account, const struct poll *poll,
                       struct event_sample *sample)
{
    struct task_status status;
    struct task_schedule after;
    struct task_call call;
    uint64_t sp = poll->call.sp, pc = poll->call.pc;
    *sample = (struct event_sample){.registers.pc = pc, .stack_limit = account->copy_size};
    registers_set(&sample->registers, arch_host()->stack_pointer, sp);
    struct stack_extent extent;
    if (deep_threads_find(account->deep_threads, account->task.tid, &extent) &&
        stack_extent_exceeds(extent, sp, account->copy_size))
        deep_threads_capture(account->deep_threads, extent, account->task.tid, sample, poll->batch);
    else
        sample->stack = batch_keep_memory(poll->batch, account->task.tid, sp, account->copy_size);
    if (task_read_status(&account->task, &status) && status.state != 't' &&
        task_locate(&account->task, &call) == TASK_BLOCKED && call.sp == sp && call.pc == pc &&
        task_read_schedule(&account->task, &after) && after.runs == poll->schedule.runs) {
        /* The ptrace engine reads only the names of threads that run. */
        batch_put(
            poll->batch,
            (struct event){EVENT_NAME, account->task.pid, account->task.tid, .time = poll->time},
            status.name);
        return true;
    }
    g_byte_array_set_size(poll->batch->bytes, sample->stack.offset);
    return false;
}

static void report_block(struct offcpu_account *account, const struct poll *poll,
                         struct event_sample sample, uint64_t duration)
{
    sample.weight = weigh(account, THREAD_BLOCKED, duration);
    sample.block = ++account->block;
    batch_put(poll->batch,
              (struct event){EVENT_SAMPLE, account->task.pid, account->task.tid, poll->time,
                             .sample = sample},
              NULL);
    account->is_blocked = true;
    account->next_copy = poll->time + MAX(FIRST_RECOPY, poll->time - account->last_change);
}

static void stay_blocked(struct offcpu_account *account, const struct poll *poll)
{
    struct event_sample sample;
    if (poll->time >= account->next_copy && copy_block(account, poll, &sample))
        report_block(account, poll, sample, owed(account, poll));
    else
        report(account, poll, THREAD_BLOCKED, OFFCPU_BLOCK, owed(account, poll));
}

/* The block ended at some time since the last poll. */
static void leave_block(struct offcpu_account *account, const struct poll *poll)
{
    uint64_t tail = MIN(poll->gap, owed(account, poll)) / 2;
    report(account, poll, THREAD_BLOCKED, OFFCPU_BLOCK, tail);
    account->allowance = poll->gap - tail;
    account->is_blocked = false;
    account->is_waking = true;
}

/* Time that a hypervisor or interrupts took is not in schedstat either, and is not a block. */
static void report_uncaught(struct offcpu_account *account, const struct poll *poll,
                            uint64_t duration)
{
    if (duration < MILLISECOND) {
        report(account, poll, THREAD_BLOCKED, OFFCPU_UNCAUGHT, duration);
        return;
    }
    int64_t switches = status_read_number(account->task.tid, "voluntary_ctxt_switches");
    if (switches == account->voluntary_switches) {
        account->origin += duration;
        report(account, poll, THREAD_WAITING, OFFCPU_LAST_RUN, duration);
    } else {
        report(account, poll, THREAD_BLOCKED, OFFCPU_UNCAUGHT, duration);
    }
    account->voluntary_switches = switches;
}

static void enter_block(struct offcpu_account *account, const struct poll *poll,
                        struct event_sample sample)
{
    uint64_t all = owed(account, poll), caught = MIN(all, poll->gap + account->allowance);
    report_uncaught(account, poll, all - caught);
    report_block(account, poll, sample, caught);
    account->allowance = 0;
}

/* A wait enters schedstat when it ends. The first after a block was spent where that was. */
static void report_waits(struct offcpu_account *account, const struct poll *poll)
{
    const struct task_schedule *now = &poll->schedule, *before = &account->schedule;
    uint64_t waited = now->wait_time - MIN(now->wait_time, before->wait_time);
    uint64_t waking = account->is_waking ? waited / MAX(now->runs - before->runs, 1) : 0;
    report(account, poll, THREAD_WAITING, OFFCPU_BLOCK, waking);
    report(account, poll, THREAD_WAITING, OFFCPU_LAST_RUN, waited - waking);
    account->is_waking &= now->runs == before->runs;
}

static void follow_change(struct offcpu_account *account, const struct poll *poll, bool is_blocked)
{
    bool has_run = poll->schedule.runs != account->schedule.runs ||
                   poll->schedule.run_time != account->schedule.run_time;
    account->last_change = poll->time;
    if (account->is_blocked)
        leave_block(account, poll);
    report_waits(account, poll);

    struct event_sample sample;
    uint64_t doubt = poll->gap + LONGEST_TICK;
    if (is_blocked && copy_block(account, poll, &sample))
        enter_block(account, poll, sample);
    else if (has_run && owed(account, poll) > doubt + account->period)
        report_uncaught(account, poll, owed(account, poll) - doubt);
}

bool offcpu_account_poll(struct offcpu_account *account, struct batch *batch)
{
    struct poll poll = {.time = clock_now(), .batch = batch};
    enum task_whereabouts whereabouts = task_locate(&account->task, &poll.call);
    if (whereabouts == TASK_GONE || !task_read_schedule(&account->task, &poll.schedule))
        return false;
    poll.gap = poll.time - MIN(poll.time, account->last_poll);
    if (whereabouts == TASK_BLOCKED && account->is_blocked &&
        poll.schedule.runs == account->schedule.runs)
        stay_blocked(account, &poll);
    else
        follow_change(account, &poll, whereabouts == TASK_BLOCKED);
    account->last_poll = poll.time;
    account->schedule = poll.schedule;
    return true;
}

void offcpu_account_close(struct offcpu_account *account, uint64_t time, struct batch *batch)
{
    if (account->is_blocked && time > account->last_poll)
        report(account, &(struct poll){time - 1, .batch = batch}, THREAD_BLOCKED, OFFCPU_BLOCK,
               (time - account->last_poll) / 2);
}
