#include "view/explain/tier_history.h"

#include "base/containers/each.h"

#define RECENT_SAMPLES 50.0

static void destroy_function(void *function)
{
    g_clear_pointer(&((struct function_history *)function)->deopts, g_ptr_array_unref);
    g_clear_pointer(&((struct function_history *)function)->aborts, g_array_unref);
    g_free(function);
}

static struct function_history *history_of(const struct tier_history *history, uint32_t id)
{
    const char *label = profile_function(history->evidence->profile, id)->label;
    struct function_history *function = g_hash_table_lookup(history->functions, label);
    if (!function) {
        function =
            g_memdup2(&(struct function_history){id, .first_deopt = UINT64_MAX}, sizeof *function);
        g_hash_table_insert(history->functions, (void *)label, function);
    }
    return function;
}

static struct trace_abort *abort_before(const struct function_history *function, uint32_t line)
{
    struct trace_abort *found = NULL;
    for (size_t i = 0; function->aborts && i < function->aborts->len; i++) {
        struct trace_abort *abort = &g_array_index(function->aborts, struct trace_abort, i);
        found = abort->line <= line && (!found || abort->line > found->line) ? abort : found;
    }
    return found;
}

static void count_abort(struct function_history *function, const struct profile_marker *marker,
                        uint32_t line)
{
    struct trace_abort *abort = abort_before(function, line);
    function->aborts = function->aborts ?: g_array_new(false, false, sizeof *abort);
    if (abort && abort->line == line)
        abort->marker = marker;
    else
        g_array_append_vals(function->aborts, &(struct trace_abort){marker, line, 0}, 1);
}

static void count_version(struct tier_history *history, const struct profile_code *code)
{
    const struct profile *profile = history->evidence->profile;
    if (code->kind != CODE_OPTIMIZED || !evidence_is_own(profile, code))
        return;
    struct function_history *function = history_of(history, code->function);
    /* V8 drops code unseen without --explain, and also with it unless the code is on a stack. */
    if (g_str_equal(profile_module(profile, code->module)->path, "V8") &&
        function->versions++ > 0 && code->load_time)
        function->first_deopt = MIN(function->first_deopt, code->load_time);
    history->compiled += code->load_time ? code->size : 0;
    function->recompiled += code->load_time >= function->first_deopt ? code->size : 0;
}

static void count_marker(struct tier_history *history, const struct profile_marker *marker)
{
    if (!marker->code) {
        history->held_back = history->held_back ?: marker->kind == MARKER_HELD_BACK ? marker : NULL;
        return;
    }
    struct function_history *function =
        history_of(history, profile_code(history->evidence->profile, marker->code)->function);
    /* V8 deoptimises each of a version's frames by itself. */
    if (marker->kind == MARKER_DEOPTIMIZED && !history->is_deoptimized[marker->code]) {
        history->is_deoptimized[marker->code] = true;
        function->deopts = function->deopts ?: g_ptr_array_new();
        g_ptr_array_add(function->deopts, (void *)marker);
        function->first_deopt = MIN(function->first_deopt, marker->time);
    } else if (marker->kind == MARKER_HELD_BACK) {
        function->held_back = marker;
    } else if (marker->kind == MARKER_ABORTED) {
        count_abort(function, marker,
                    profile_source(history->evidence->profile, marker->source)->line);
    }
}

static void count_sample(const struct tier_history *history, const struct profile_sample *sample)
{
    const struct profile *profile = history->evidence->profile;
    struct stack_owner owner = history->evidence->owners[sample->stack];
    if (!owner.stack || sample->state != THREAD_RUNNING ||
        (owner.stack != sample->stack && owner.role != STUB_INTERPRETS &&
         owner.role != STUB_DEOPTIMIZES))
        return;
    const struct profile_location *location = evidence_location(history->evidence, owner.stack);
    const struct profile_code *code = profile_code(profile, location->code);
    bool is_low = code->kind == CODE_INTERPRETED || code->kind == CODE_BASELINE;
    /* A function that has been inlined has no more samples of its own. */
    for (uint32_t id = location->source; id; id = profile_source(profile, id)->caller) {
        struct function_history *function =
            history_of(history, profile_source(profile, id)->function);
        function->recently_low += (is_low - function->recently_low) / RECENT_SAMPLES;
    }
    struct function_history *function = history_of(history, code->function);
    function->low += is_low ? sample->weight : 0;
    function->last_code = code;
    struct trace_abort *abort =
        abort_before(function, profile_source(profile, location->source)->line);
    if (abort && is_low)
        abort->samples += sample->weight;
    if (owner.role == STUB_DEOPTIMIZES || (is_low && sample->time > function->first_deopt))
        function->since_deopt += sample->weight;
    if (is_low && history->held_back && sample->time >= history->held_back->time)
        function->since_held += sample->weight;
}

void tier_history_init(struct tier_history *history, const struct evidence *evidence)
{
    const struct profile *profile = evidence->profile;
    *history = (struct tier_history){evidence, .is_deoptimized = g_new0(bool, profile->codes->len),
                                     .functions =
                                         g_hash_table_new_full(NULL, NULL, NULL, destroy_function)};
    FOR_EACH_IN (profile->markers, struct profile_marker, marker)
        count_marker(history, marker);
    FOR_EACH_IN (profile->codes, struct profile_code, code)
        count_version(history, code);
    FOR_EACH_SAMPLE (profile, sample)
        count_sample(history, sample);
}

void tier_history_clear(struct tier_history *history)
{
    g_hash_table_unref(history->functions);
    g_free(history->is_deoptimized);
}
