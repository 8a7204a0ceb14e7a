/* Findings about a function's time in a low tier: it is sent back there, or never gets out. */
#include "base/remarks.h"
#include "view/explain/tier_history.h"

#define WARM_UP_SECONDS 0.2 /* in a low tier, which any function may need */

enum {
    /* A warm-up deoptimises large functions often too, but each time at another place. */
    MANY_DEOPTIMIZATIONS = 5,
    OFTEN_AT_ONE_PLACE = 4,
    MANY_VERSIONS = 12,
    USUAL_HZ = 1000,
};

/* The compilers' time is shared out by the size of what they have made. */
static uint64_t cost_of_deopts(const struct tier_history *history,
                               const struct function_history *function)
{
    double share = history->compiled ? function->recompiled / history->compiled : 0;
    return function->since_deopt + (uint64_t)(share * history->evidence->compiling);
}

static const struct profile_marker *costliest_abort(const struct function_history *function)
{
    struct trace_abort most = {0};
    for (size_t i = 0; function->aborts && i < function->aborts->len; i++)
        if (g_array_index(function->aborts, struct trace_abort, i).samples > most.samples)
            most = g_array_index(function->aborts, struct trace_abort, i);
    return most.marker;
}

/* The last of those at the place, and for the reason, that most of them share. */
static const struct profile_marker *find_commonest(const struct profile *profile,
                                                   const GPtrArray *deopts, uint32_t *count)
{
    AUTO_CLEAR(id_table) counts = {0};
    const struct profile_marker *commonest = NULL;
    for (size_t i = 0; i < deopts->len; i++) {
        const struct profile_marker *marker = deopts->pdata[i];
        uint32_t *here = id_table_slot(&counts, (uintptr_t)marker->detail,
                                       profile_source(profile, marker->source)->line);
        if (++*here >= *count) {
            *count = *here;
            commonest = marker;
        }
    }
    return commonest;
}

static struct finding finding_at(const struct tier_history *history,
                                 const struct function_history *function, enum finding_kind kind,
                                 const struct profile_marker *marker, uint64_t samples)
{
    struct finding finding =
        evidence_finding(history->evidence, kind, function->id, marker ? marker->source : 0);
    finding.samples = samples;
    if (marker) {
        finding.reason = marker->detail;
        finding.code = marker->source ? marker->code : 0;
        finding.offset = marker->offset;
    }
    return finding;
}

/* Its samples are 0 if there is nothing to say. */
static struct finding find_cause(const struct tier_history *history,
                                 const struct function_history *function)
{
    const struct profile *profile = history->evidence->profile;
    uint64_t warm_up = WARM_UP_SECONDS * (profile->info.requested_hz ?: USUAL_HZ);
    uint64_t late = function->low - MIN(function->low, warm_up);
    uint32_t count = 0;
    const struct profile_marker *deopt =
        function->deopts && function->deopts->len >= MANY_DEOPTIMIZATIONS
            ? find_commonest(profile, function->deopts, &count)
            : NULL;
    if (count >= OFTEN_AT_ONE_PLACE) {
        struct finding finding = finding_at(history, function, FINDING_DEOPTIMIZED, deopt,
                                            cost_of_deopts(history, function));
        finding.count = function->deopts->len;
        return finding;
    }
    if (function->versions >= MANY_VERSIONS + (function->deopts ? function->deopts->len : 0)) {
        struct finding finding = finding_at(history, function, FINDING_DEOPTIMIZED, NULL,
                                            cost_of_deopts(history, function));
        finding.count = function->versions;
        finding.is_inferred = true;
        return finding;
    }
    if (function->held_back)
        return finding_at(history, function, FINDING_LOW_TIER, function->held_back, function->low);
    if (late < history->evidence->least || function->recently_low < 0.5 || history->held_back ||
        evidence_remark(function->last_code, 0, UINT32_MAX, REMARK_FINAL))
        return (struct finding){0};
    const struct profile_marker *abort = costliest_abort(function);
    return finding_at(history, function, abort ? FINDING_ABORTED : FINDING_LOW_TIER, abort,
                      function->low);
}

void evidence_search_tiers(const struct evidence *evidence, GArray *findings)
{
    AUTO_CLEAR(tier_history) history;
    tier_history_init(&history, evidence);
    const struct function_history *hottest = NULL;
    uint64_t held = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, history.functions);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct function_history *function = value;
        struct finding finding = find_cause(&history, function);
        if (finding.samples >= evidence->least)
            g_array_append_val(findings, finding);
        held += function->since_held;
        hottest = hottest && hottest->since_held >= function->since_held ? hottest : function;
    }
    if (hottest && held >= evidence->least) {
        struct finding finding =
            finding_at(&history, hottest, FINDING_LOW_TIER, history.held_back, held);
        finding.is_general = true;
        g_array_append_val(findings, finding);
    }
}
