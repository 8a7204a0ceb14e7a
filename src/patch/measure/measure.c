#include "patch/measure/measure.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "patch/count/table.h"
#include "record/recorder.h"

#define SHORTEST_TURN (25 * MILLISECOND)
/* After a change, caches and predictors are cold. */
#define SETTLING_TIME (2 * MILLISECOND)

enum {
    TURN_TO_CHANGE = 4, /* how many times as long as a change a turn is, at least */
    ATTEMPTS = 20,
};

struct trial {
    const struct measure_request *request;
    struct patch_job job;
    GPtrArray *version; /* holds the one that is measured */
    struct counter_table table;
    struct counter_place calls;
    struct recorder *recorder;
    bool is_changed;

    GMutex lock; /* for these, which the unwinding thread reads */
    GArray *turns, *detours;
    struct extent function;
};

static void trial_clear(struct trial *trial)
{
    g_clear_pointer(&trial->recorder, recorder_destroy);
    g_ptr_array_unref(trial->version);
    counter_table_clear(&trial->table);
    g_array_unref(trial->turns);
    g_array_unref(trial->detours);
}

static bool is_inside(struct extent range, uint64_t address)
{
    return address - range.start < range.end - range.start;
}

/* A call's time includes that of what it calls, which an edit can change too. */
static void take_sample(void *context, const struct sink_sample *sample)
{
    struct trial *trial = context;
    AUTO_LOCK(&trial->lock);
    size_t index = trial->turns->len;
    while (index > 0 && g_array_index(trial->turns, struct turn, index - 1).start > sample->time)
        index--;
    struct turn *turn = index ? &g_array_index(trial->turns, struct turn, index - 1) : NULL;
    if (!turn || sample->time >= turn->end ||
        sample->thread.pid != trial->request->process->target.pid)
        return;
    FOR_EACH_IN (sample->stack.frames, struct unwind_frame, frame) {
        if (is_inside(trial->function, frame->pc) ||
            is_inside(g_array_index(trial->detours, struct extent, index - 1), frame->pc)) {
            turn->samples += sample->weight;
            return;
        }
    }
}

static bool change_table(struct trial *trial, bool is_wanted, GError **error)
{
    for (int i = 0; i < ATTEMPTS; i++, g_usleep(SETTLING_TIME / MICROSECOND)) {
        AUTO_CLEAR(hold) hold = {0};
        enum guard_result result = !hold_begin(&hold, trial->request->process, error) ? GUARD_FAILED
                                   : is_wanted ? counter_table_map(&trial->table, &hold, error)
                                               : counter_table_unmap(&trial->table, &hold, error);
        if (result != GUARD_AGAIN)
            return result == GUARD_DONE;
    }
    return error_set(error, "every thread of process %d keeps getting signals; try again",
                     trial->request->process->target.pid);
}

/* Only one of us can trace a thread at a time. */
static bool take_side(struct trial *trial, bool is_control, struct patch_outcome *outcome,
                      GError **error)
{
    bool must_pause = recorder_may_hold_threads(trial->recorder);
    if (must_pause) {
        recorder_set_paused(trial->recorder, true);
        recorder_catch_up(trial->recorder, clock_now() + SECOND);
    }
    trial->job.options.is_control = is_control;
    bool is_done =
        patch_apply(&trial->job, trial->request->process, trial->version, outcome, error);
    if (must_pause)
        recorder_set_paused(trial->recorder, false);
    return is_done;
}

static uint64_t read_calls(const struct trial *trial)
{
    uint64_t calls;
    counter_table_read(&trial->table, trial->calls, 1, &calls);
    return calls;
}

/* Returns false if a signal came. */
static bool wait_for(const struct trial *trial, uint64_t time)
{
    struct timespec patience = clock_to_timespec(time);
    return sigtimedwait(trial->request->enders, NULL, &patience) < 0;
}

static bool run_turn(struct trial *trial, bool is_control, const struct edit_record *record,
                     uint64_t length)
{
    if (!wait_for(trial, SETTLING_TIME))
        return false;
    struct turn turn = {is_control, .calls = read_calls(trial), .end = UINT64_MAX};
    turn.start = clock_now();
    g_mutex_lock(&trial->lock);
    g_array_append_val(trial->turns, turn);
    g_array_append_vals(trial->detours, (struct extent[]){edit_record_mapping(record)}, 1);
    g_mutex_unlock(&trial->lock);

    bool goes_on = wait_for(trial, length);
    AUTO_LOCK(&trial->lock);
    struct turn *last = &g_array_index(trial->turns, struct turn, trial->turns->len - 1);
    last->calls = read_calls(trial) - last->calls;
    last->end = clock_now();
    return goes_on;
}

/* Each turn maps its detours anew, so this order also gives both sides the same addresses. */
static bool run_turns(struct trial *trial, GError **error)
{
    uint64_t deadline = clock_now() + trial->request->duration, length = SHORTEST_TURN;
    uint64_t quickest_change = UINT64_MAX;
    for (size_t i = 0; clock_now() < deadline || i % TURNS_IN_ROUND; i++) {
        bool is_control = (i + 1) / 2 % 2;
        if (i > 0 && i % TURNS_IN_ROUND == 0)
            length = MAX(SHORTEST_TURN, TURN_TO_CHANGE * MIN(quickest_change, SHORTEST_TURN));
        uint64_t start = clock_now();
        AUTO_CLEAR(patch_outcome) outcome = {0};
        if (!take_side(trial, is_control, &outcome, error)) {
            /* A signal makes a change give up. */
            if (!wait_for(trial, 0))
                g_clear_error(error);
            return !*error;
        }
        trial->is_changed = true;
        quickest_change = MIN(quickest_change, clock_now() - start);
        if (!run_turn(trial, is_control, outcome.plan->record, length))
            break;
    }
    return true;
}

/* If the runtime has written over the edit, some thread may still reach its probe. */
static bool restore(struct trial *trial, GError **error)
{
    while (!wait_for(trial, 0))
        continue;
    AUTO_CLEAR(patch_outcome) outcome = {0};
    if (trial->is_changed && !patch_revert(&trial->job, trial->request->process,
                                           trial->version->pdata[0], &outcome, error))
        return false;
    return (trial->is_changed && !outcome.subject) || change_table(trial, false, error);
}

bool measure_edit(const struct measure_request *request, struct patch_outcome *outcome,
                  struct ratio *ratio, GError **error)
{
    struct patch_job check = *request->job;
    check.is_check = true;
    if (!patch_apply(&check, request->process, request->versions, outcome, error))
        return false;
    struct code *code = outcome->subject->code;
    AUTO_CLEAR(trial) trial = {request,
                               *request->job,
                               g_ptr_array_new(),
                               .turns = g_array_new(false, false, sizeof(struct turn)),
                               .detours = g_array_new(false, false, sizeof(struct extent)),
                               .function = {code->address, code->address + code->size}};
    g_ptr_array_add(trial.version, code);
    if (!change_table(&trial, true, error))
        return false;
    counter_table_take(&trial.table, 1, &trial.calls);
    trial.job.options.calls = &trial.calls;

    static const struct sink_type sink_type = {.sample = take_sample};
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(pids, request->process->target.pid);
    struct recorder_options options = {
        .pids = pids, .hz = MEASURE_HZ, .sinks = (const struct sink[]){{&sink_type, &trial}, {0}}};
    trial.recorder = recorder_start(&options, error);
    bool has_run = trial.recorder && run_turns(&trial, error);
    g_clear_pointer(&trial.recorder, recorder_destroy);
    bool is_restored = restore(&trial, has_run ? error : NULL);
    return has_run && is_restored && ratio_estimate(trial.turns, ratio, error);
}
