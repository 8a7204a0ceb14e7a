/* Findings at a call: it is not inlined, or has too many targets or shapes to be. */
#include "base/containers/each.h"
#include "base/containers/search.h"
#include "base/remarks.h"
#include "view/explain/evidence.h"
#include "view/listing/listing.h"

enum {
    MANY_TARGETS = 3, /* compilers inline two */
    LONGEST_CALL = 16,
};

/* The instructions of one line that call, in all the versions of its code. */
struct site {
    GArray *locations; /* their ids; the first has the most samples for one stack */
    uint64_t most, all;
    uint64_t dispatching;
    uint32_t lookup; /* the code that they call, if it looks up a property */
    GArray *callees; /* of struct callee */
};

struct callee {
    uint32_t code;
    uint64_t samples;
};

struct judge {
    const struct evidence *evidence;
    GArray *sites;
    struct id_table site_ids;
    struct listing_index *index; /* NULL until needed */
};

static void clear_site(void *site)
{
    g_array_unref(((struct site *)site)->callees);
    g_array_unref(((struct site *)site)->locations);
}

static void add_location(struct site *site, uint32_t location, uint64_t samples)
{
    size_t i = 0;
    while (i < site->locations->len && g_array_index(site->locations, uint32_t, i) != location)
        i++;
    if (i == site->locations->len)
        g_array_append_val(site->locations, location);
    if (samples > site->most) {
        g_array_index(site->locations, uint32_t, i) = g_array_index(site->locations, uint32_t, 0);
        g_array_index(site->locations, uint32_t, 0) = location;
        site->most = samples;
    }
    site->all += samples;
}

static struct site *count_at(struct judge *judge, uint32_t stack, uint64_t samples, bool looks_up)
{
    const struct profile *profile = judge->evidence->profile;
    const struct profile_source *source =
        profile_source(profile, evidence_location(judge->evidence, stack)->source);
    uint32_t *id = id_table_slot(&judge->site_ids,
                                 (uintptr_t)profile_function(profile, source->function)->label,
                                 2 * source->line + looks_up);
    if (!*id) {
        struct site site = {g_array_new(false, false, sizeof(uint32_t)),
                            .callees = g_array_new(false, false, sizeof(struct callee))};
        *id = g_array_append_val(judge->sites, site)->len;
    }
    struct site *site = &g_array_index(judge->sites, struct site, *id - 1);
    add_location(site, profile_stack(profile, stack)->location, samples);
    return site;
}

static const struct profile_location *hottest_call(const struct profile *profile,
                                                   const struct site *site)
{
    return profile_location(profile, g_array_index(site->locations, uint32_t, 0));
}

static void count_callee(struct site *site, uint32_t code, uint64_t samples)
{
    FOR_EACH_IN (site->callees, struct callee, callee) {
        if (callee->code == code) {
            callee->samples += samples;
            return;
        }
    }
    g_array_append_vals(site->callees, &(struct callee){code, samples}, 1);
}

static bool is_optimized(const struct evidence *evidence, uint32_t stack)
{
    return profile_code(evidence->profile, evidence_location(evidence, stack)->code)->kind ==
           CODE_OPTIMIZED;
}

static void count_stack(struct judge *judge, uint32_t stack, uint64_t samples)
{
    const struct evidence *evidence = judge->evidence;
    const struct profile *profile = evidence->profile;
    struct stack_owner owner = evidence->owners[stack];
    uint32_t caller = profile_stack(profile, stack)->caller;
    if (owner.stack && owner.role == STUB_DISPATCHES) {
        /* C1 needs a table for the second target already. */
        if (is_optimized(evidence, owner.stack))
            count_at(judge, owner.stack, samples, false)->dispatching += samples;
    } else if (owner.stack && owner.role == STUB_LOOKS_UP) {
        count_at(judge, owner.stack, samples, true)->lookup = owner.stub;
    } else if (owner.stack == stack) {
        if (caller && evidence->owners[caller].stack == caller && is_optimized(evidence, caller))
            count_callee(count_at(judge, caller, samples, false),
                         evidence_location(evidence, stack)->code, samples);
    }
}

/* A call costs little beside a loop. Without one, a function is soon left again. */
static bool is_brief(struct judge *judge, uint32_t code)
{
    if (profile_code(judge->evidence->profile, code)->kind != CODE_OPTIMIZED &&
        profile_code(judge->evidence->profile, code)->kind != CODE_BASELINE)
        return false;
    judge->index = judge->index ?: listing_index_create(judge->evidence->profile);
    AUTO(listing) listing = listing_create(judge->index, code);
    uint64_t in_loops = 0;
    FOR_EACH_IN (listing->lines, struct listing_line, line)
        in_loops += line->loop_depth ? line->samples : 0;
    return !listing->missing && 2 * in_loops < listing->samples;
}

static const char *remark_at(const struct profile *profile, const struct profile_location *call,
                             const char *start)
{
    return evidence_remark(profile_code(profile, call->code),
                           call->offset - MIN(call->offset, LONGEST_CALL), call->offset, start);
}

static int compare_targets(const void *a, const void *b)
{
    return COMPARE(((const struct finding_target *)b)->samples,
                   ((const struct finding_target *)a)->samples);
}

static void add_target(const struct profile *profile, GArray *targets, uint32_t function,
                       uint64_t samples)
{
    FOR_EACH_IN (targets, struct finding_target, target) {
        if (profile_function(profile, target->function)->label ==
            profile_function(profile, function)->label) {
            target->samples += samples;
            return;
        }
    }
    g_array_append_vals(targets, &(struct finding_target){function, samples}, 1);
}

/* No compiler inlines all of a recursion. */
static bool is_recursive(const struct profile *profile, uint32_t source, uint32_t callee)
{
    for (; source; source = profile_source(profile, source)->caller)
        if (profile_function(profile, profile_source(profile, source)->function)->label ==
            profile_function(profile, callee)->label)
            return true;
    return false;
}

static struct finding finding_at(const struct judge *judge, const struct site *site,
                                 enum finding_kind kind)
{
    const struct profile *profile = judge->evidence->profile;
    const struct profile_location *call = hottest_call(profile, site);
    struct finding finding = evidence_finding(
        judge->evidence, kind, profile_source(profile, call->source)->function, call->source);
    finding.calls = g_array_ref(site->locations);
    return finding;
}

static void judge_call(struct judge *judge, const struct site *site, GArray *findings)
{
    const struct profile *profile = judge->evidence->profile;
    const struct profile_location *call = hottest_call(profile, site);
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct finding_target));
    uint64_t brief = 0;
    struct callee hottest = {0};
    FOR_EACH_IN (site->callees, struct callee, callee) {
        uint32_t function = profile_code(profile, callee->code)->function;
        add_target(profile, targets, function, callee->samples);
        if (is_recursive(profile, call->source, function) || !is_brief(judge, callee->code))
            continue;
        brief += callee->samples;
        hottest = callee->samples > hottest.samples ? *callee : hottest;
    }
    if (brief + site->dispatching < judge->evidence->least)
        return;
    const char *table = remark_at(profile, call, REMARK_MEGAMORPHIC);
    bool is_java = g_str_equal(
        profile_module(profile, profile_code(profile, call->code)->module)->path, "Java");
    bool is_megamorphic = table || site->dispatching || (!is_java && targets->len >= MANY_TARGETS);
    struct finding finding =
        finding_at(judge, site, is_megamorphic ? FINDING_MEGAMORPHIC_CALL : FINDING_NOT_INLINED);
    finding.samples = brief + site->dispatching;
    finding.reason = (is_megamorphic ? table
                                     : evidence_remark(profile_code(profile, hottest.code), 0, UINT32_MAX, REMARK_CALLEE_NOT_INLINED)
                                           ?: remark_at(profile, call, REMARK_NOT_INLINED)) ?: "";
    g_array_sort(targets, compare_targets);
    finding.targets = g_steal_pointer(&targets);
    g_array_append_val(findings, finding);
}

void evidence_search_calls(const struct evidence *evidence, GArray *findings)
{
    const struct profile *profile = evidence->profile;
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site));
    g_array_set_clear_func(sites, clear_site);
    struct judge judge = {evidence, .sites = sites};
    for (uint32_t id = 1; id < profile->stacks->len; id++)
        if (evidence->by_stack[id])
            count_stack(&judge, id, evidence->by_stack[id]);
    FOR_EACH_IN (sites, struct site, site) {
        if (site->all < evidence->least)
            continue;
        if (!site->lookup) {
            judge_call(&judge, site, findings);
            continue;
        }
        struct finding finding = finding_at(&judge, site, FINDING_MEGAMORPHIC_ACCESS);
        finding.samples = site->all;
        finding.reason =
            profile_function(profile, profile_code(profile, site->lookup)->function)->name;
        g_array_append_val(findings, finding);
    }
    g_clear_pointer(&judge.index, listing_index_destroy);
    id_table_clear(&judge.site_ids);
}
