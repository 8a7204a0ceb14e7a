#include "sampler/timesheet.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "target/status.h"

/* The account of a running thread lags by up to one tick of the kernel. */
#define LONGEST_TICK (10 * MILLISECOND)
/* A long block is copied again at doubling ages, in case its code was not yet known to us. */
#define FIRST_RECOPY (50 * MILLISECOND)

struct look {
    uint64_t time, gap;
    struct task_schedule schedule;
    struct task_call call;
    struct batch *batch;
};

void timesheet_start(struct timesheet *sheet, uint64_t birth)
{
    *sheet =
        (struct timesheet){sheet->task, sheet->period, sheet->copy_size, .block = sheet->block};
    sheet->last_look = sheet->last_change = birth ?: clock_now();
    /* What is carried at the end is dropped, so a random start keeps brief threads' sum right. */
    for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
        sheet->carried[state] = g_random_double() * sheet->period;
    if (!birth)
        task_read_schedule(&sheet->task, &sheet->schedule);
    sheet->origin = sheet->last_look - sheet->schedule.run_time - sheet->schedule.wait_time;
}

static uint32_t weigh(struct timesheet *sheet, enum thread_state state, uint64_t duration)
{
    if (state == THREAD_BLOCKED)
        sheet->blocked_time += duration;
    duration += sheet->carried[state];
    sheet->carried[state] = duration % sheet->period;
    return duration / sheet->period;
}

static void report(struct timesheet *sheet, const struct look *look, enum thread_state state,
                   enum dwell_place place, uint64_t duration)
{
    struct event event = {EVENT_DWELL, sheet->task.pid, sheet->task.tid, look->time,
                          .dwell = {place, state, weigh(sheet, state, duration), sheet->block}};
    if (event.dwell.weight)
        batch_put(look->batch, event, NULL);
}

/* The blocked time that has not been reported. It is too high while the thread is runnable. */
static uint64_t owed(const struct timesheet *sheet, const struct look *look)
{
    int64_t rest = look->time - sheet->origin - look->schedule.run_time - look->schedule.wait_time -
                   sheet->blocked_time;
    return MAX(rest, 0);
}

/* False if the thread moved meanwhile, or it is only the ptrace engine that holds it. */
static bool copy_block(struct timesheet *sheet, const struct look *look,
                       struct event_sample *sample)
{
    struct task_status status;
    struct task_schedule after;
    struct task_call call;
    uint64_t sp = look->call.sp, pc = look->call.pc;
    *sample = (struct event_sample){.registers.pc = pc, .stack_limit = sheet->copy_size};
    registers_set(&sample->registers, arch_host()->stack_pointer, sp);
    sample->stack = batch_keep_memory(look->batch, sheet->task.tid, sp, sheet->copy_size);
    if (task_read_status(&sheet->task, &status) && status.state != 't' &&
        task_locate(&sheet->task, &call) == TASK_BLOCKED && call.sp == sp && call.pc == pc &&
        task_read_schedule(&sheet->task, &after) && after.runs == look->schedule.runs) {
        /* The ptrace engine reads only the names of threads that run. */
        batch_put(look->batch,
                  (struct event){EVENT_NAME, sheet->task.pid, sheet->task.tid, .time = look->time},
                  status.name);
        return true;
    }
    g_byte_array_set_size(look->batch->bytes, sample->stack.offset);
    return false;
}

static void report_block(struct timesheet *sheet, const struct look *look,
                         struct event_sample sample, uint64_t duration)
{
    sample.weight = weigh(sheet, THREAD_BLOCKED, duration);
    sample.block = ++sheet->block;
    batch_put(look->batch,
              (struct event){EVENT_SAMPLE, sheet->task.pid, sheet->task.tid, look->time,
                             .sample = sample},
              NULL);
    sheet->is_blocked = true;
    sheet->next_copy = look->time + MAX(FIRST_RECOPY, look->time - sheet->last_change);
}

static void stay_blocked(struct timesheet *sheet, const struct look *look)
{
    struct event_sample sample;
    if (look->time >= sheet->next_copy && copy_block(sheet, look, &sample))
        report_block(sheet, look, sample, owed(sheet, look));
    else
        report(sheet, look, THREAD_BLOCKED, DWELL_BLOCK, owed(sheet, look));
}

/* The block ended at some time since the last look. */
static void leave_block(struct timesheet *sheet, const struct look *look)
{
    uint64_t tail = MIN(look->gap, owed(sheet, look)) / 2;
    report(sheet, look, THREAD_BLOCKED, DWELL_BLOCK, tail);
    sheet->allowance = look->gap - tail;
    sheet->is_blocked = false;
    sheet->is_waking = true;
}

/* Time that a hypervisor or interrupts took is in no account either, and is not a block. */
static void report_uncaught(struct timesheet *sheet, const struct look *look, uint64_t duration)
{
    if (duration < MILLISECOND) {
        report(sheet, look, THREAD_BLOCKED, DWELL_UNCAUGHT, duration);
        return;
    }
    int64_t switches = status_read_number(sheet->task.tid, "voluntary_ctxt_switches");
    if (switches == sheet->voluntary_switches) {
        sheet->origin += duration;
        report(sheet, look, THREAD_WAITING, DWELL_LAST_RUN, duration);
    } else {
        report(sheet, look, THREAD_BLOCKED, DWELL_UNCAUGHT, duration);
    }
    sheet->voluntary_switches = switches;
}

static void enter_block(struct timesheet *sheet, const struct look *look,
                        struct event_sample sample)
{
    uint64_t all = owed(sheet, look), caught = MIN(all, look->gap + sheet->allowance);
    report_uncaught(sheet, look, all - caught);
    report_block(sheet, look, sample, caught);
    sheet->allowance = 0;
}

/* A wait enters the account when it ends. The first after a block was spent where that was. */
static void report_waits(struct timesheet *sheet, const struct look *look)
{
    const struct task_schedule *now = &look->schedule, *before = &sheet->schedule;
    uint64_t waited = now->wait_time - MIN(now->wait_time, before->wait_time);
    uint64_t waking = sheet->is_waking ? waited / MAX(now->runs - before->runs, 1) : 0;
    report(sheet, look, THREAD_WAITING, DWELL_BLOCK, waking);
    report(sheet, look, THREAD_WAITING, DWELL_LAST_RUN, waited - waking);
    sheet->is_waking &= now->runs == before->runs;
}

static void follow_change(struct timesheet *sheet, const struct look *look, bool is_blocked)
{
    bool has_run = look->schedule.runs != sheet->schedule.runs ||
                   look->schedule.run_time != sheet->schedule.run_time;
    sheet->last_change = look->time;
    if (sheet->is_blocked)
        leave_block(sheet, look);
    report_waits(sheet, look);

    struct event_sample sample;
    uint64_t doubt = look->gap + LONGEST_TICK;
    if (is_blocked && copy_block(sheet, look, &sample))
        enter_block(sheet, look, sample);
    else if (has_run && owed(sheet, look) > doubt + sheet->period)
        report_uncaught(sheet, look, owed(sheet, look) - doubt);
}

bool timesheet_look(struct timesheet *sheet, struct batch *batch)
{
    struct look look = {.time = clock_now(), .batch = batch};
    enum task_whereabouts whereabouts = task_locate(&sheet->task, &look.call);
    if (whereabouts == TASK_GONE || !task_read_schedule(&sheet->task, &look.schedule))
        return false;
    look.gap = look.time - MIN(look.time, sheet->last_look);
    if (whereabouts == TASK_BLOCKED && sheet->is_blocked &&
        look.schedule.runs == sheet->schedule.runs)
        stay_blocked(sheet, &look);
    else
        follow_change(sheet, &look, whereabouts == TASK_BLOCKED);
    sheet->last_look = look.time;
    sheet->schedule = look.schedule;
    return true;
}

void timesheet_close(struct timesheet *sheet, uint64_t time, struct batch *batch)
{
    if (sheet->is_blocked && time > sheet->last_look)
        report(sheet, &(struct look){time - 1, .batch = batch}, THREAD_BLOCKED, DWELL_BLOCK,
               (time - sheet->last_look) / 2);
}
