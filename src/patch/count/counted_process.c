#include "patch/count/counted_process.h"

#include "base/clock.h"
#include "base/error.h"
#include "patch/apply/divert.h"
#include "patch/count/probed_copy.h"
#include "patch/count/table.h"
#include "patch/subject.h"

/* With much to do, the program runs between stops of about this length. */
#define LONGEST_STOP (20 * MILLISECOND)

enum {
    MOST_ATTEMPTS = 50,
    MOST_PLANS_AT_ONCE = 64,
};

enum state {
    STATE_NEW,
    STATE_PLANNED,
    STATE_COUNTING,
    STATE_DONE,
};

struct version {
    struct count_result result;
    enum state state;
    bool is_retired;
    unsigned attempts;
    struct subject *subject;
    struct probe_plan plan;
    struct counter_place counters;
    struct probed_copy copy;
    int64_t *supplies;
};

struct counted_process {
    struct runtime_process *process;
    struct count_results *results;
    struct counter_table table;
    GPtrArray *versions;
    bool is_ending, has_leftovers;
    unsigned table_attempts;
};

static void drop_plan(struct version *version)
{
    probed_copy_clear(&version->copy);
    probe_plan_clear(&version->plan);
    g_clear_pointer(&version->subject, subject_destroy);
    g_clear_pointer(&version->supplies, g_free);
}

static void destroy_version(void *pointer)
{
    g_autofree struct version *version = pointer;
    drop_plan(version);
    image_release(version->result.code);
    image_release(version->result.file);
}

struct counted_process *counted_process_create(struct runtime_process *process,
                                               struct count_results *results)
{
    struct counted_process *counted = g_new(struct counted_process, 1);
    *counted = (struct counted_process){
        process, results, .versions = g_ptr_array_new_with_free_func(destroy_version)};
    return counted;
}

static void skip(const struct counted_process *counted, struct version *version, const char *reason)
{
    version->result.skipped = reason;
    version->state = STATE_DONE;
    count_results_add(counted->results, &version->result, NULL);
}

static void conclude(const struct counted_process *counted, struct version *version)
{
    struct flow *flow = &version->plan.flow;
    g_autofree uint64_t *counts = g_new(uint64_t, flow->counter_count + 1);
    counter_table_read(&counted->table, version->counters, flow->counter_count, counts);
    flow_solve(flow, counts, version->supplies);
    version->state = STATE_DONE;
    count_results_add(counted->results, &version->result, &version->plan);
}

void counted_process_destroy(struct counted_process *counted)
{
    for (size_t i = 0; i < counted->versions->len; i++) {
        struct version *version = counted->versions->pdata[i];
        if (version->state == STATE_COUNTING)
            conclude(counted, version);
        else
            skip(counted, version, "it was gone before its probes were in place");
    }
    g_ptr_array_unref(counted->versions);
    counter_table_clear(&counted->table);
    g_free(counted);
}

void counted_process_add(struct counted_process *counted, struct code *code, bool is_late)
{
    struct version *version = g_new0(struct version, 1);
    version->result = (struct count_result){image_retain(code), .is_late = is_late};
    const struct mapping *mapping = address_space_mapping(&counted->process->space, code->address);
    if (code->kind == CODE_NATIVE && mapping && mapping->elf) {
        version->result.file = image_retain(mapping->elf);
        version->result.bias = mapping->bias;
    }
    g_ptr_array_add(counted->versions, version);
}

void counted_process_retire(struct counted_process *counted, const struct code *code)
{
    for (size_t i = 0; i < counted->versions->len; i++) {
        struct version *version = counted->versions->pdata[i];
        version->is_retired |= !code || version->result.code == code;
    }
}

void counted_process_retire_all(struct counted_process *counted)
{
    counted_process_retire(counted, NULL);
    counted->is_ending = true;
}

static const char *why_not(const struct subject *subject, GError **error)
{
    if (!subject)
        return "it was gone before it could be read";
    if (subject->pins->is_superseded)
        return "its runtime had already replaced it";
    if (subject->pins->refusal)
        return subject->pins->refusal;
    if (subject->edit && !subject->edit->only_counts)
        return "it has an edit; 'jitscope patch --revert' takes that out";
    return runtime_process_keep_in_place(subject->process, subject->code, error)
               ? NULL
               : (*error)->message;
}

/* This takes time, so it is done while the process runs. */
static void plan(const struct counted_process *counted, struct version *version)
{
    g_autoptr(GError) error = NULL;
    version->subject = subject_create(counted->process, version->result.code);
    const char *reason = why_not(version->subject, &error)
                             ?: probe_plan_init(&version->plan, version->subject->pins);
    if (reason) {
        skip(counted, version, reason);
        return;
    }
    version->supplies = g_new0(int64_t, version->plan.flow.node_count);
    version->state = STATE_PLANNED;
}

/* A thread that is in the function when counting begins or ends passes only part of its way. */
static void note_threads(struct version *version, const GArray *places, int supply)
{
    FOR_EACH_IN (places, uint64_t, place)
        version->supplies[GPOINTER_TO_UINT(
            g_hash_table_lookup(version->copy.nodes, GSIZE_TO_POINTER(*place)))] += supply;
}

/* Probes that are there already are a parent's, or those of a jitscope that was killed. */
static enum guard_result remove_old_probes(const struct counted_process *counted, struct hold *hold,
                                           struct version *version, GError **error)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint64_t));
    const struct edit_record *old = version->subject->edit;
    /* A child counts in its parent's lane until now. */
    version->result.is_inexact |= old && old->time > count_results_start(counted->results);
    return old ? divert_remove(hold, old, places, error) : GUARD_DONE;
}

static enum guard_result arm(struct counted_process *counted, struct hold *hold,
                             struct version *version, GError **error)
{
    enum guard_result result = remove_old_probes(counted, hold, version, error);
    if (result == GUARD_DONE && !counted->table.range.end)
        result = counter_table_map(&counted->table, hold, error);
    if (result != GUARD_DONE)
        return result;
    if (!version->counters.table &&
        !counter_table_take(&counted->table, version->plan.flow.counter_count,
                            &version->counters)) {
        error_set(error, "the process has no counters left; choose fewer functions");
        return GUARD_FAILED;
    }
    if (!probed_copy_init(&version->copy, &version->plan, version->counters, version->result.code,
                          hold->freeze.target, error))
        return GUARD_FAILED;
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint64_t));
    result = divert_insert(hold, version->copy.record, places, error);
    note_threads(version, places, 1);
    return result;
}

static enum guard_result disarm(struct hold *hold, struct version *version, GError **error)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint64_t));
    enum guard_result result = divert_remove(hold, version->copy.record, places, error);
    note_threads(version, places, -1);
    return result;
}

/* `hold` is NULL if the process could not be stopped, and `error` then says why. */
static void advance(struct counted_process *counted, struct hold *hold, struct version *version,
                    const GError *stop_error)
{
    g_autoptr(GError) error = hold ? NULL : g_error_copy(stop_error);
    bool is_armed = version->state == STATE_COUNTING;
    enum guard_result result = !hold      ? GUARD_AGAIN
                               : is_armed ? disarm(hold, version, &error)
                                          : arm(counted, hold, version, &error);
    bool may_retry = result == GUARD_AGAIN && ++version->attempts < MOST_ATTEMPTS;
    if (is_armed && !may_retry) {
        counted->has_leftovers |= result != GUARD_DONE;
        conclude(counted, version);
    } else if (result == GUARD_DONE) {
        version->state = STATE_COUNTING;
        version->attempts = 0;
    } else if (!is_armed && may_retry) {
        drop_plan(version);
        version->state = STATE_NEW;
    } else if (!is_armed) {
        skip(counted, version,
             error ? error->message : "its code kept changing, or a thread was in the way");
    }
}

static bool has_work(const struct version *version)
{
    return version->state == STATE_PLANNED ||
           (version->state == STATE_COUNTING && version->is_retired);
}

static bool has_idle_table(const struct counted_process *counted)
{
    return counted->is_ending && counted->versions->len == 0 && counted->table.range.end &&
           !counted->has_leftovers && counted->table_attempts < MOST_ATTEMPTS;
}

static void drop_done(const struct counted_process *counted)
{
    for (size_t i = counted->versions->len; i-- > 0;)
        if (((struct version *)counted->versions->pdata[i])->state == STATE_DONE)
            g_ptr_array_remove_index(counted->versions, i);
}

static void work(struct counted_process *counted)
{
    g_autoptr(GError) error = NULL;
    AUTO_CLEAR(hold) hold = {0};
    bool is_held = hold_begin(&hold, counted->process, &error);
    uint64_t deadline = clock_now() + LONGEST_STOP;
    for (size_t i = 0; i < counted->versions->len && clock_now() < deadline; i++)
        if (has_work(counted->versions->pdata[i]))
            advance(counted, is_held ? &hold : NULL, counted->versions->pdata[i], error);
    drop_done(counted);
    if (!has_idle_table(counted))
        return;
    counted->table_attempts++;
    if (is_held && counter_table_unmap(&counted->table, &hold, NULL) == GUARD_DONE)
        counter_table_clear(&counted->table);
}

static bool is_anything_due(const struct counted_process *counted, bool counts_new)
{
    for (size_t i = 0; i < counted->versions->len; i++) {
        const struct version *version = counted->versions->pdata[i];
        if (has_work(version) || (counts_new && version->state == STATE_NEW))
            return true;
    }
    return has_idle_table(counted);
}

bool counted_process_update(struct counted_process *counted)
{
    for (size_t i = 0, planned = 0; i < counted->versions->len; i++) {
        struct version *version = counted->versions->pdata[i];
        if (version->is_retired && version->state < STATE_COUNTING)
            skip(counted, version, "it was gone before its probes were in place");
        else if (version->state == STATE_NEW && planned++ < MOST_PLANS_AT_ONCE)
            plan(counted, version);
    }
    drop_done(counted);
    if (is_anything_due(counted, false))
        work(counted);
    return is_anything_due(counted, true);
}
