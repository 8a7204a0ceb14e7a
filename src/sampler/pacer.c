#include "sampler/pacer.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "sampler/agenda.h"
#include "sampler/census.h"
#include "sampler/ladder.h"
#include "target/stopper.h"

/* Each idle thread adds this to the longest time between two looks at one. */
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
    struct appointment appointment;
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

struct pacer {
    struct sampler *sampler;
    struct census *census;
    GSequence *agenda;
    struct ladder ladder;
    uint64_t period;
    bool is_paused, has_warned;
    uint64_t paused_cpu_time, cpu_time_at_pause;

    size_t held_count;
    struct hold holds[MAX_HELD];
    _Atomic pid_t reapable[MAX_HELD]; /* the id of each hold's thread, unless that is a leader */
};

static void start_pacing(void *context, void *state)
{
    struct pacer *pacer = context;
    struct subject *subject = state;
    /* The account of a running thread lags by up to a tick, so its first stop sets the base. */
    struct task_schedule schedule;
    bool is_exact = task_read_status(&subject->task, &subject->status) &&
                    subject->status.state != 'R' && task_read_schedule(&subject->task, &schedule);
    subject->paid_time = is_exact ? schedule.run_time : 0;
    subject->last_active = clock_now();
    agenda_set(pacer->agenda, &subject->appointment, subject->last_active);
}

static void *on_birth(void *context, pid_t pid, pid_t tid, bool is_new)
{
    struct pacer *pacer = context;
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){.last_active = clock_now(), .paid_time = is_new ? 1 : 0};
    task_init(&subject->task, pid, tid);
    agenda_set(pacer->agenda, &subject->appointment, subject->last_active);
    return subject;
}

static void on_exit_of(G_GNUC_UNUSED void *context, void *state)
{
    struct subject *subject = state;
    agenda_cancel(&subject->appointment);
    task_clear(&subject->task);
    g_free(subject);
}

struct pacer *pacer_create(struct sampler *sampler, const struct sampler_options *options)
{
    struct pacer *pacer = g_new0(struct pacer, 1);
    pacer->sampler = sampler;
    pacer->agenda = g_sequence_new(NULL);
    pacer->period = SECOND / options->hz;
    pacer->is_paused = true;
    ladder_init(&pacer->ladder, sampler->largest_copy, LADDER_MAX_RUNGS, options->hz);
    pacer->census = census_create(options->pid, options->awaits_exec,
                                  (struct census_listener){on_birth, on_exit_of, pacer});
    return pacer;
}

void pacer_destroy(struct pacer *pacer)
{
    census_destroy(pacer->census);
    g_sequence_free(pacer->agenda);
    g_free(pacer);
}

uint64_t pacer_take_census(struct pacer *pacer, struct batch *batch)
{
    batch->time = clock_now();
    census_take(pacer->census, batch);
    uint64_t used = pacer->is_paused ? pacer->cpu_time_at_pause : census_cpu_time(pacer->census);
    batch->totals.cpu_time = used - pacer->paused_cpu_time;
    ladder_update(&pacer->ladder, needs_take(&pacer->sampler->needs), false);
    return census_last_start(pacer->census);
}

void pacer_set_paused(struct pacer *pacer, bool is_paused, struct batch *batch)
{
    if (is_paused == pacer->is_paused)
        return;
    census_take(pacer->census, batch);
    pacer->is_paused = is_paused;
    if (is_paused) {
        pacer->cpu_time_at_pause = census_cpu_time(pacer->census);
        return;
    }
    pacer->paused_cpu_time += census_cpu_time(pacer->census) - pacer->cpu_time_at_pause;
    census_visit(pacer->census, start_pacing);
}

/* Returns how many periods the stopped thread's sample stands for, and sets the next one's time. */
static uint32_t weigh(struct pacer *pacer, struct subject *subject, uint64_t *delay)
{
    uint64_t period = *delay = pacer->period;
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
    /* When we are late, the scheduler chose the moment, so the next samples share the arrears. */
    uint32_t weight = (owed / period > 0) + overdue / ARREARS_DIVISOR;
    subject->paid_time += weight * period;
    uint64_t next = subject->paid_time + period;
    *delay = MAX(next - MIN(next, schedule.run_time), period / 4);
    return weight;
}

/* Returns how long after this the thread's next sample is due. */
static uint64_t take_sample(struct pacer *pacer, const struct hold *hold, struct batch *batch)
{
    pid_t tid = hold->stopper.tid;
    struct subject *subject = census_find(pacer->census, tid);
    struct event event = {EVENT_SAMPLE, hold->pid, .tid = tid};
    struct event_sample *sample = &event.sample;
    const struct arch *arch = arch_host();
    arch->registers_from_ptrace(hold->stopper.words, &sample->registers);
    uint64_t delay = pacer->period;
    if (!subject || pacer->is_paused ||
        !census_prepare_sample(pacer->census, tid, &subject->status, sample->registers.pc, batch) ||
        !(sample->weight = weigh(pacer, subject, &delay)))
        return delay;
    event.time = clock_now();
    sample->stack_limit = pacer->ladder.sizes[pacer->ladder.rung];
    sample->stack = batch_keep_memory(batch, tid, sample->registers.value[arch->stack_pointer],
                                      sample->stack_limit);
    batch_put(batch, event, NULL);
    return delay;
}

static void set_hold(struct pacer *pacer, size_t index, struct hold hold)
{
    pacer->holds[index] = hold;
    pacer->reapable[index] = hold.stopper.tid == hold.pid ? 0 : hold.stopper.tid;
}

/* Whether we hold that thread; or with `tid` 0, any of that process. */
static bool is_held(const struct pacer *pacer, pid_t pid, pid_t tid)
{
    for (size_t i = 0; i < pacer->held_count; i++)
        if (pacer->holds[i].pid == pid && (!tid || pacer->holds[i].stopper.tid == tid))
            return true;
    return false;
}

/* Returns whether the thread has been let go, or has ended. */
static bool finish_hold(struct pacer *pacer, size_t index, struct batch *batch)
{
    struct hold *hold = &pacer->holds[index];
    pid_t tid = hold->stopper.tid;
    enum stopper_result result = stopper_await(&hold->stopper, 0);
    if (result == STOPPER_LATE)
        return false;
    uint64_t delay = 0;
    if (result == STOPPER_DONE) {
        delay = take_sample(pacer, hold, batch);
        if (!stopper_resume(&hold->stopper))
            return false;
    } else if (!is_held(pacer, hold->pid, hold->pid) &&
               stopper_follow_exec(&hold->stopper, hold->pid)) {
        set_hold(pacer, index, *hold);
        census_note_exit(pacer->census, tid);
        return false;
    }
    struct subject *subject = census_find(pacer->census, tid);
    if (subject)
        agenda_set(pacer->agenda, &subject->appointment, clock_now() + delay);
    return true;
}

static void finish_holds(struct pacer *pacer, struct batch *batch)
{
    for (size_t i = pacer->held_count; i-- > 0;) {
        if (!finish_hold(pacer, i, batch))
            continue;
        set_hold(pacer, i, pacer->holds[--pacer->held_count]);
        pacer->reapable[pacer->held_count] = 0;
    }
}

static void interrupt(struct pacer *pacer, struct subject *subject, struct batch *batch)
{
    struct hold hold = {subject->task.pid, {subject->task.tid, .abi = arch_host()->call_abi}};
    g_autoptr(GError) error = NULL;
    if (stopper_interrupt(&hold.stopper, &error) == STOPPER_DONE) {
        set_hold(pacer, pacer->held_count++, hold);
        subject->was_refused = false;
        return;
    }
    if (is_held(pacer, hold.pid, 0)) { /* perhaps this very thread, under its id before an exec */
        agenda_set(pacer->agenda, &subject->appointment, clock_now() + MILLISECOND);
        return;
    }
    /* One refusal may be chance: a thread that has just begun to exit. */
    if (error && subject->was_refused && !pacer->has_warned) {
        g_autofree char *warning =
            g_strconcat("some threads have no samples: ", error->message, NULL);
        batch_put(batch, (struct event){EVENT_WARNING, .time = clock_now()}, warning);
        pacer->has_warned = true;
    }
    uint64_t delay = subject->was_refused ? REFUSAL_INTERVAL : 20 * MILLISECOND;
    agenda_set(pacer->agenda, &subject->appointment, clock_now() + delay);
    subject->was_refused = true;
    subject->paid_time = 0;
}

static void look_at(struct pacer *pacer, struct subject *subject, uint64_t now, struct batch *batch)
{
    if (!task_read_status(&subject->task, &subject->status)) {
        census_note_exit(pacer->census, subject->task.tid);
        return;
    }
    struct task_schedule schedule = {0};
    bool has_schedule = task_read_schedule(&subject->task, &schedule);
    /* Amid an exec or an exit it has no stack, and cannot be traced. */
    bool is_runnable = subject->status.state == 'R' && subject->status.program;
    /* It is still in the call where it slept, and a stop would lose that call's deadline. */
    if (is_runnable && has_schedule && now - subject->last_active > LONG_SLEEP &&
        schedule.runs == subject->slept_runs && schedule.run_time == subject->slept_at) {
        agenda_set(pacer->agenda, &subject->appointment, now + pacer->period);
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
        pacer->held_count < MAX_HELD) {
        interrupt(pacer, subject, batch);
        return;
    }
    uint64_t longest = IDLE_INTERVAL_SHARE * census_thread_count(pacer->census);
    agenda_set(pacer->agenda, &subject->appointment,
               agenda_after_idling(now, now - subject->last_active, pacer->period, longest));
}

uint64_t pacer_work(struct pacer *pacer, struct batch *batch)
{
    finish_holds(pacer, batch);
    uint64_t now = clock_now();
    for (struct subject *subject;
         !pacer->is_paused && (subject = agenda_take(pacer->agenda, now + pacer->period / 8));) {
        look_at(pacer, subject, now, batch);
        /* No thread should stay stopped while we go through many idle ones. */
        if (pacer->held_count > 0)
            break;
    }
    uint64_t next = pacer->is_paused ? UINT64_MAX : agenda_next(pacer->agenda);
    return pacer->held_count > 0 ? MIN(next, now + HOLD_INTERVAL) : next;
}

bool pacer_is_waiting(const struct pacer *pacer)
{
    return pacer->held_count > 0;
}

void pacer_rescue(struct pacer *pacer)
{
    for (size_t i = 0; i < MAX_HELD; i++) {
        pid_t tid = pacer->reapable[i];
        if (tid)
            stopper_reap_if_ended(tid);
    }
}
