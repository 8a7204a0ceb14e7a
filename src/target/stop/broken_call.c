#include "target/stop/broken_call.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/auto.h"
#include "base/clock.h"
#include "target/status.h"
#include "target/stop/blocked.h"
#include "target/stop/call_timeout.h"

/* A call that has begun since a poll so recent is taken to begin now. */
#define RECENT (20 * MILLISECOND)
/* A thread that has run for less since its sleep may be on its way from there to a stop. */
#define WAKING_TIME (2 * MILLISECOND)

static int64_t count_switches(pid_t tid)
{
    return status_read_number(tid, "voluntary_ctxt_switches");
}

/* False unless the thread sleeps in a call, and has not moved meanwhile. */
static bool read_note(struct sleep_note *note, struct task *task, bool is_recent)
{
    struct task_status status;
    if (!task_read_status(task, &status) || status.state != 'S' ||
        task_locate(task, &note->place) != TASK_BLOCKED)
        return false;
    const struct system_call *call = &note->place.call;
    if (call_may_have_timeout(call->number) && !call_counts_down(call->number)) {
        note->switches = count_switches(task->tid);
        if (!is_recent && call_timeout(task->tid, call))
            note->began = blocked_thread_since(task->tid);
        note->began = note->began ?: clock_now();
    }
    struct task_schedule after = {0};
    task_read_schedule(task, &after);
    return after.runs == note->schedule.runs;
}

bool broken_call_note(struct broken_call *call, struct task *task)
{
    struct sleep_note note = {0};
    bool is_first = !call->last_poll, is_recent = clock_now() - call->last_poll < RECENT;
    call->last_poll = clock_now();
    if (task_read_schedule(task, &note.schedule) && note.schedule.runs && call->note.place.sp &&
        note.schedule.runs == call->note.schedule.runs)
        return true;
    if (!read_note(&note, task, is_recent)) {
        if (is_first)
            call->waking = (struct waking_note){note.schedule.runs, count_switches(task->tid)};
        if (note.schedule.run_time - call->note.schedule.run_time > WAKING_TIME)
            call->note = (struct sleep_note){0};
        return false;
    }
    call->note = note;
    if (note.place.sp == call->handled_sp)
        call->handled_sp = 0;
    return true;
}

/* If it has slept again since the note, apart from this stop, it may be in a later call. */
static bool is_noted(const struct sleep_note *note, pid_t tid, const struct call_exit *exit)
{
    return note->began && note->place.sp == exit->sp && note->place.pc == exit->pc &&
           memcmp(&note->place.call, &exit->call, sizeof exit->call) == 0 &&
           count_switches(tid) <= note->switches + 1;
}

/*
 * A thread that got a processor only to stop for us, without sleeping on the way, was inside its
 * call all along. Something had woken it, and as it has no result, that was its timeout.
 */
static bool has_timed_out(const struct broken_call *call, pid_t tid)
{
    if (!call->waking.runs || !call_fails_after_timeout(call->exit.call.number))
        return false;
    AUTO_CLEAR(task) task;
    task_init(&task, tid, tid);
    struct task_schedule now;
    return task_read_schedule(&task, &now) && now.runs == call->waking.runs + 1 &&
           count_switches(tid) == call->waking.switches + 1;
}

/*
 * Any other call that we did not see waiting has only just begun, and may as well begin again. But
 * a thread that every signal stops would then never get to the end of it.
 */
static struct call_progress find_progress(const struct broken_call *call, pid_t tid)
{
    const struct system_call *made = &call->exit.call;
    bool was_asleep = is_noted(&call->note, tid, &call->exit);
    if (!was_asleep && has_timed_out(call, tid) && call_timeout(tid, made))
        return (struct call_progress){clock_now(), .was_asleep = true};
    bool matters = was_asleep || call->sees_all_signals || call_counts_down(made->number);
    uint64_t timeout = matters ? call_timeout(tid, made) : 0;
    uint64_t began = was_asleep ? call->note.began : clock_now();
    return (struct call_progress){timeout ? began + timeout : 0, was_asleep};
}

static bool is_failure(const struct call_exit *exit)
{
    return exit->result == -EINTR && exit->call.number != SYS_close; /* it has closed even so */
}

static bool has_polled(const struct stub_step *step, int64_t result)
{
    return step->call.number == SYS_ppoll && result == step->expected;
}

/* Gives the program's call the result that the stub would. Returns whether that is final. */
static bool finish_step(struct call_exit *exit, const struct stub_step *step)
{
    int64_t result = exit->result, done = step->done;
    if (result == -EINTR || result == CALL_RESTARTS || has_polled(step, result)) {
        exit->result = done ?: -EINTR;
        return false;
    }
    exit->result = result > 0 ? done + result : result < 0 && !done ? result : step->fallback;
    return result <= 0;
}

/* Whether it is our stop that has ended the call, and not a signal whose handler has just run. */
static bool is_ours(const struct broken_call *call, const struct call_abi *abi, pid_t tid,
                    const uint64_t *words, const struct call_exit *exit, bool is_argument_known)
{
    return !abi->may_follow_handler || (call->sees_all_signals && exit->sp != call->handled_sp) ||
           !abi->may_follow_handler(tid, words, exit, is_argument_known);
}

static bool has_remainder(const struct broken_call *call, pid_t tid)
{
    struct stub_frame frame;
    return call_plan_remainder(tid, &call->exit, call->progress, &frame);
}

/* `call->exit` has been taken out of the stub, where it was `inner`. */
static bool take_from_stub(struct broken_call *call, const struct call_abi *abi, pid_t tid,
                           const uint64_t *words, struct call_exit inner,
                           const struct stub_step *step)
{
    if (inner.result != CALL_RESTARTS && abi->read_first_argument &&
        !abi->read_first_argument(tid, &inner.call.arguments[0]))
        return false;
    call->progress = find_progress(call, tid);
    if (inner.result != CALL_RESTARTS && !call->progress.was_asleep &&
        !is_ours(call, abi, tid, words, &inner, inner.call.arguments[0] == step->call.arguments[0]))
        return false;
    if (inner.result < 0 && step->deadline)
        call->progress = (struct call_progress){step->deadline, .was_asleep = true};
    if (has_polled(step, inner.result))
        call->progress.deadline = 0;
    call->is_final = finish_step(&call->exit, step);
    call->is_broken = !call->is_final && (is_failure(&call->exit) || has_remainder(call, tid));
    return true;
}

/* The kernel restarts these too, but with more time than they have left. */
static bool restarts_late(pid_t tid, const struct system_call *call)
{
    return (call_counts_down(call->number) || call->number == SYS_io_pgetevents) &&
           call_timeout(tid, call);
}

static bool is_broken(struct broken_call *call, const struct call_abi *abi, pid_t tid,
                      const uint64_t *words)
{
    struct call_exit *exit = &call->exit;
    bool is_restarting = exit->result == CALL_RESTARTS && restarts_late(tid, &exit->call);
    if (is_restarting)
        exit->result = -EINTR;
    else if ((!is_failure(exit) && !call_may_be_partial(exit)) ||
             (abi->read_first_argument && !abi->read_first_argument(tid, &exit->call.arguments[0])))
        return false;
    call->progress = find_progress(call, tid);
    bool was_seen = is_restarting || call->note.place.sp == exit->sp;
    return (is_failure(exit) || has_remainder(call, tid)) &&
           (was_seen || is_ours(call, abi, tid, words, exit, false));
}

bool broken_call_take(struct broken_call *call, const struct call_abi *abi, pid_t tid,
                      uint64_t *words, bool is_signal_due)
{
    struct stub_step step;
    struct call_exit last = call->exit;
    bool was_in_stub = false, is_in_call = abi->read_exit(tid, words, &call->exit);
    struct call_exit found = call->exit;
    call->is_broken = false;
    /* One stop may follow another before the program has seen that its call has timed out. */
    call->is_final &= !call->note.place.sp && memcmp(&found, &last, sizeof last) == 0;
    if (is_in_call && is_signal_due)
        call->handled_sp = found.sp;
    else if (is_in_call && stub_leave(tid, &call->exit, &step))
        was_in_stub = take_from_stub(call, abi, tid, words, found, &step);
    else if (is_in_call && !call->is_final)
        call->is_broken = is_broken(call, abi, tid, words);
    call->note = (struct sleep_note){0};

    struct call_exit held = call->exit;
    bool restarts = call->is_broken && is_failure(&held);
    if (restarts)
        held.result = CALL_RESTARTS;
    if (restarts || was_in_stub)
        abi->write_exit(tid, words, &held);
    return restarts || was_in_stub;
}

/* A call that counts down needs the stub only to carry its deadline to the next stop. */
static bool enter_stub(const struct broken_call *call, const struct call_abi *abi, pid_t tid,
                       struct call_exit *exit)
{
    struct stub_frame frame;
    return call_plan_remainder(tid, exit, call->progress, &frame) &&
           (call->sees_all_signals || !call_counts_down(exit->call.number)) &&
           stub_enter(abi, tid, &frame, exit);
}

bool broken_call_resume(struct broken_call *call, const struct call_abi *abi, pid_t tid,
                        uint64_t *words, bool is_signal_due)
{
    struct call_exit exit = call->exit, now;
    bool was_broken = call->is_broken;
    call->is_broken = false;
    if (!was_broken || !abi->read_exit(tid, words, &now) || now.pc != exit.pc || now.sp != exit.sp)
        return false;
    if (is_signal_due)
        call->handled_sp = exit.sp;
    else if (!enter_stub(call, abi, tid, &exit) && is_failure(&exit))
        exit.result = CALL_RESTARTS;
    abi->write_exit(tid, words, &exit);
    return true;
}
