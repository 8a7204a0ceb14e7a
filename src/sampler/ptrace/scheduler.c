#include "sampler/ptrace/scheduler.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "sampler/ptrace/proc_scanner.h"
#include "sampler/stack_copy_policy.h"
#include "sampler/timer_queue.h"
#include "target/stop/stopper.h"

/* Each idle thread adds this to the longest time between two polls of one. */
#define IDLE_INTERVAL_SHARE (200 * MICROSECOND)
/* A thread that has run for less since it slept is still on its way out of that sleep. */
#define WAKING_TIME (25 * MICROSECOND)
/* So much lateness is made up for by earlier samples, and only the rest by weight. */
#define CATCH_UP_TIME (400 * MICROSECOND)
#define LONG_SLEEP (20 * MILLISECOND)
#define REFUSAL_INTERVAL SECOND
/* In case a SIGCHLD goes astray. */
#define HOLD_INTERVAL (500 * MICROSECOND)

enum {
    MAX_HELD = 256,
    ARREARS_DIVISOR = 4,
};

struct subject {
    struct timer timer;
    struct task task;
    struct task_status status;
    uint64_t last_active;
    uint64_t paid_time;    /* the CPU time that samples stand for; 0: not known yet */
    uint64_t resumed_runs; /* how often it had run when we last let it go */
    uint64_t slept_at;     /* its CPU time when we last found it asleep */
    uint64_t slept_runs;
    bool was_refused;
};

struct hold {
    pid_t pid;
    struct stopper stopper;
};

struct ptrace_scheduler {
    struct sampler *sampler;
    struct deep_threads *deep_threads;
    struct proc_scanner *scanner;
    GSequence *timers;
    struct stack_copy_policy copy_policy;
    uint64_t period;
    bool is_paused, has_warned;
    uint64_t paused_cpu_time, cpu_time_at_pause;

    size_t held_count;
    struct hold holds[MAX_HELD];
    _Atomic pid_t reapable[MAX_HELD]; /* the id of each hold's thread, unless that is a leader */
};

static void start_pacing(void *context, void *state)
{
    struct ptrace_scheduler *scheduler = context;
    struct subject *subject = state;
    /* The account of a running thread lags by up to a tick, so its first stop sets the base. */
    struct task_schedule schedule;
    bool is_exact = task_read_status(&subject->task, &subject->status) &&
                    subject->status.state != 'R' && task_read_schedule(&subject->task, &schedule);
    subject->paid_time = is_exact ? schedule.run_time : 0;
    subject->last_active = clock_now();
    timer_queue_set(scheduler->timers, &subject->timer, subject->last_active);
}

static void *on_birth(void *context, pid_t pid, pid_t tid, bool is_new)
{
    struct ptrace_scheduler *scheduler = context;
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){.last_active = clock_now(), .paid_time = is_new ? 1 : 0};
    task_init(&subject->task, pid, tid);
    timer_queue_set(scheduler->timers, &subject->timer, subject->last_active);
    return subject;
}

static void on_exit_of(G_GNUC_UNUSED void *context, void *state)
{
    struct subject *subject = state;
    timer_queue_cancel(&subject->timer);
    task_clear(&subject->task);
    g_free(subject);
}

struct ptrace_scheduler *ptrace_scheduler_create(struct sampler *sampler,
                                                 const struct sampler_options *options)
{
    struct ptrace_scheduler *scheduler = g_new0(struct ptrace_scheduler, 1);
    scheduler->sampler = sampler;
    scheduler->deep_threads = options->deep_threads;
    scheduler->timers = g_sequence_new(NULL);
    scheduler->period = SECOND / options->hz;
    scheduler->is_paused = true;
    stack_copy_policy_init(&scheduler->copy_policy, sampler->largest_copy, STACK_COPY_MAX_LEVELS,
                           options->hz);
    scheduler->scanner =
        proc_scanner_create(options->pids, options->awaits_exec,
                            (struct proc_scanner_listener){on_birth, on_exit_of, scheduler});
    return scheduler;
}

void ptrace_scheduler_destroy(struct ptrace_scheduler *scheduler)
{
    proc_scanner_destroy(scheduler->scanner);
    g_sequence_free(scheduler->timers);
    g_free(scheduler);
}

uint64_t ptrace_scheduler_scan(struct ptrace_scheduler *scheduler, struct batch *batch)
{
    batch->time = clock_now();
    proc_scanner_scan(scheduler->scanner, batch);
    uint64_t used = scheduler->is_paused ? scheduler->cpu_time_at_pause
                                         : proc_scanner_cpu_time(scheduler->scanner);
    batch->totals.cpu_time = used - scheduler->paused_cpu_time;
    stack_copy_policy_update(&scheduler->copy_policy, stack_usage_take(&scheduler->sampler->usage),
                             false);
    return proc_scanner_last_start(scheduler->scanner);
}

void ptrace_scheduler_set_paused(struct ptrace_scheduler *scheduler, bool is_paused,
                                 struct batch *batch)
{
    if (is_paused == scheduler->is_paused)
        return;
    proc_scanner_scan(scheduler->scanner, batch);
    scheduler->is_paused = is_paused;
    if (is_paused) {
        scheduler->cpu_time_at_pause = proc_scanner_cpu_time(scheduler->scanner);
        return;
    }
    scheduler->paused_cpu_time +=
        proc_scanner_cpu_time(scheduler->scanner) - scheduler->cpu_time_at_pause;
    proc_scanner_visit(scheduler->scanner, start_pacing);
}

/* Returns how many periods the stopped thread's sample stands for, and sets the next one's time. */
static uint32_t weigh(struct ptrace_scheduler *scheduler, struct subject *subject, uint64_t *delay)
{
    uint64_t period = *delay = scheduler->period;
    struct task_schedule schedule;
    if (!task_read_schedule(&subject->task, &schedule))
        return 1;
    subject->resumed_runs = schedule.runs;
    if (!subject->paid_time)
        subject->paid_time = schedule.run_time - MIN(schedule.run_time, period);
    if (schedule.run_time - subject->slept_at < WAKING_TIME) {
        *delay = MIN(period, 4 * WAKING_TIME);
        return 0;
    }
    uint64_t reach = schedule.run_time + period / 2, owed = reach - MIN(reach, subject->paid_time);
    uint32_t overdue = (owed - MIN(owed, CATCH_UP_TIME)) / period;
    /* When we are late, the kernel chose the moment, so the next samples share the time. */
    uint32_t weight = (owed / period > 0) + overdue / ARREARS_DIVISOR;
    subject->paid_time += weight * period;
    uint64_t next = subject->paid_time + period;
    *delay = MAX(next - MIN(next, schedule.run_time), period / 4);
    return weight;
}

/* Returns how long after this the thread's next sample is due. */
static uint64_t take_sample(struct ptrace_scheduler *scheduler, const struct hold *hold,
                            struct batch *batch)
{
    pid_t tid = hold->stopper.tid;
    struct subject *subject = proc_scanner_find(scheduler->scanner, tid);
    struct event event = {EVENT_SAMPLE, hold->pid, .tid = tid};
    struct event_sample *sample = &event.sample;
    const struct arch *arch = arch_host();
    arch->registers_from_ptrace(hold->stopper.words, &sample->registers);
    uint64_t delay = scheduler->period;
    if (!subject || scheduler->is_paused ||
        !proc_scanner_prepare_sample(scheduler->scanner, tid, &subject->status,
                                     sample->registers.pc, batch) ||
        !(sample->weight = weigh(scheduler, subject, &delay)))
        return delay;
    event.time = clock_now();
    sample->stack_limit = scheduler->copy_policy.sizes[scheduler->copy_policy.level];
    uint64_t sp = sample->registers.value[arch->stack_pointer];
    struct stack_extent extent;
    if (deep_threads_find(scheduler->deep_threads, tid, &extent) &&
        stack_extent_exceeds(extent, sp, sample->stack_limit)) {
        deep_threads_capture(scheduler->deep_threads, extent, tid, sample, batch);
        delay = MAX(delay, stack_extent_cost(extent, sp) * SECOND / DEEP_CAPTURE_RATE);
    } else {
        sample->stack = batch_keep_memory(batch, tid, sp, sample->stack_limit);
    }
    batch_put(batch, event, NULL);
    return delay;
}

static void set_hold(struct ptrace_scheduler *scheduler, size_t index, struct hold hold)
{
    scheduler->holds[index] = hold;
    scheduler->reapable[index] = hold.stopper.tid == hold.pid ? 0 : hold.stopper.tid;
}

/* Whether we hold that thread; or with `tid` 0, any of that process. */
static bool is_held(const struct ptrace_scheduler *scheduler, pid_t pid, pid_t tid)
{
    for (size_t i = 0; i < scheduler->held_count; i++)
        if (scheduler->holds[i].pid == pid && (!tid || scheduler->holds[i].stopper.tid == tid))
            return true;
    return false;
}

/* Returns whether the thread has been let go, or has ended. */
static bool finish_hold(struct ptrace_scheduler *scheduler, size_t index, struct batch *batch)
{
    struct hold *hold = &scheduler->holds[index];
    pid_t tid = hold->stopper.tid;
    enum stopper_result result = stopper_await(&hold->stopper, 0);
    if (result == STOPPER_LATE)
        return false;
    uint64_t delay = 0;
    if (result == STOPPER_DONE) {
        delay = take_sample(scheduler, hold, batch);
        if (!stopper_resume(&hold->stopper))
            return false;
    } else if (!is_held(scheduler, hold->pid, hold->pid) &&
               stopper_follow_exec(&hold->stopper, hold->pid)) {
        set_hold(scheduler, index, *hold);
        proc_scanner_note_exit(scheduler->scanner, tid);
        return false;
    }
    struct subject *subject = proc_scanner_find(scheduler->scanner, tid);
    if (subject)
        timer_queue_set(scheduler->timers, &subject->timer, clock_now() + delay);
    return true;
}

static void finish_holds(struct ptrace_scheduler *scheduler, struct batch *batch)
{
    for (size_t i = scheduler->held_count; i-- > 0;) {
        if (!finish_hold(scheduler, i, batch))
            continue;
        set_hold(scheduler, i, scheduler->holds[--scheduler->held_count]);
        scheduler->reapable[scheduler->held_count] = 0;
    }
}

static void interrupt(struct ptrace_scheduler *scheduler, struct subject *subject,
                      struct batch *batch)
{
    struct hold hold = {subject->task.pid, {subject->task.tid, .abi = arch_host()->call_abi}};
    g_autoptr(GError) error = NULL;
    if (stopper_interrupt(&hold.stopper, &error) == STOPPER_DONE) {
        set_hold(scheduler, scheduler->held_count++, hold);
        subject->was_refused = false;
        return;
    }
    if (is_held(scheduler, hold.pid,
                0)) { /* perhaps this very thread, under its id before an exec */
        timer_queue_set(scheduler->timers, &subject->timer, clock_now() + MILLISECOND);
        return;
    }
    /* One refusal may be chance: a thread that has just begun to exit. */
    if (error && subject->was_refused && !scheduler->has_warned) {
        g_autofree char *warning =
            g_strconcat("some threads have no samples: ", error->message, NULL);
        batch_put(batch, (struct event){EVENT_WARNING, .time = clock_now()}, warning);
        scheduler->has_warned = true;
    }
    uint64_t delay = subject->was_refused ? REFUSAL_INTERVAL : 20 * MILLISECOND;
    timer_queue_set(scheduler->timers, &subject->timer, clock_now() + delay);
    subject->was_refused = true;
    subject->paid_time = 0;
}

static void poll_thread(struct ptrace_scheduler *scheduler, struct subject *subject, uint64_t now,
                        struct batch *batch)
{
    if (!task_read_status(&subject->task, &subject->status)) {
        proc_scanner_note_exit(scheduler->scanner, subject->task.tid);
        return;
    }
    struct task_schedule schedule = {0};
    bool has_schedule = task_read_schedule(&subject->task, &schedule);
    /* Amid an exec or an exit it has no stack, and cannot be traced. */
    bool is_runnable = subject->status.state == 'R' && subject->status.program;
    /* It is still in the call where it slept, and a stop would lose that call's deadline. */
    if (is_runnable && has_schedule && now - subject->last_active > LONG_SLEEP &&
        schedule.runs == subject->slept_runs && schedule.run_time == subject->slept_at) {
        timer_queue_set(scheduler->timers, &subject->timer, now + scheduler->period);
        return;
    }
    if (is_runnable || schedule.run_time != subject->slept_at)
        subject->last_active = now;
    if (!is_runnable) {
        subject->slept_at = schedule.run_time;
        subject->slept_runs = schedule.runs;
    }
    /* One that has not had a processor since its last stop has nothing new to show. */
    if (is_runnable && !(has_schedule && schedule.runs == subject->resumed_runs) &&
        scheduler->held_count < MAX_HELD) {
        interrupt(scheduler, subject, batch);
        return;
    }
    uint64_t longest = IDLE_INTERVAL_SHARE * proc_scanner_thread_count(scheduler->scanner);
    timer_queue_set(
        scheduler->timers, &subject->timer,
        timer_queue_after_idling(now, now - subject->last_active, scheduler->period, longest));
}

uint64_t ptrace_scheduler_work(struct ptrace_scheduler *scheduler, struct batch *batch)
{
    finish_holds(scheduler, batch);
    uint64_t now = clock_now();
    for (struct subject *subject;
         !scheduler->is_paused &&
         (subject = timer_queue_take(scheduler->timers, now + scheduler->period / 8));) {
        poll_thread(scheduler, subject, now, batch);
        /* No thread should stay stopped while we go through many idle ones. */
        if (scheduler->held_count > 0)
            break;
    }
    uint64_t next = scheduler->is_paused ? UINT64_MAX : timer_queue_next(scheduler->timers);
    return scheduler->held_count > 0 ? MIN(next, now + HOLD_INTERVAL) : next;
}

bool ptrace_scheduler_is_waiting(const struct ptrace_scheduler *scheduler)
{
    return scheduler->held_count > 0;
}

void ptrace_scheduler_rescue(struct ptrace_scheduler *scheduler)
{
    for (size_t i = 0; i < MAX_HELD; i++) {
        pid_t tid = scheduler->reapable[i];
        if (tid)
            stopper_reap_if_ended(tid);
    }
}
