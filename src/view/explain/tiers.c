/* Findings about a function's time in a low tier: it is sent back there, or never gets out. */
#include "base/containers/each.h"
#include "base/remarks.h"
#include "view/explain/evidence.h"

#define WARM_UP_SECONDS 0.2 /* in a low tier, which any function may need */
#define RECENT_SAMPLES 50.0

enum {
    /* A warm-up deoptimises large functions often too, but each time at another place. */
    MANY_DEOPTIMIZATIONS = 5,
    OFTEN_AT_ONE_PLACE = 4,
    MANY_VERSIONS = 12,
    USUAL_HZ = 1000,
};

/* A line where traces begin and fail. */
struct abort {
    const struct profile_marker *marker;
    uint32_t line;
    uint64_t samples; /* from there up to the next */
};

struct account {
    uint32_t function;
    uint64_t low;         /* samples of its own in a low tier */
    uint64_t since_deopt; /* those after its first deoptimisation, and the deoptimiser's */
    uint64_t since_held;  /* those after all of the process was held back */
    double recently_low;  /* the share of its last samples */
    uint64_t first_deopt;
    double recompiled; /* bytes of optimised code since then */
    GPtrArray *deopts; /* of markers; may be NULL */
    uint32_t versions; /* optimised ones, where we may not see them end */
    GArray *aborts;    /* of struct abort; may be NULL */
    const struct profile_marker *held_back;
    const struct profile_code *last_code; /* that was sampled */
};

struct judge {
    const struct evidence *evidence;
    double compiled;                        /* bytes of optimised code */
    bool *is_deoptimized;                   /* by code */
    GHashTable *accounts;                   /* by label */
    const struct profile_marker *held_back; /* all of the process; may be NULL */
};

static void destroy_account(void *account)
{
    g_clear_pointer(&((struct account *)account)->deopts, g_ptr_array_unref);
    g_clear_pointer(&((struct account *)account)->aborts, g_array_unref);
    g_free(account);
}

static struct account *account_of(const struct judge *judge, uint32_t function)
{
    const char *label = profile_function(judge->evidence->profile, function)->label;
    struct account *account = g_hash_table_lookup(judge->accounts, label);
    if (!account) {
        account =
            g_memdup2(&(struct account){function, .first_deopt = UINT64_MAX}, sizeof *account);
        g_hash_table_insert(judge->accounts, (void *)label, account);
    }
    return account;
}

static struct abort *abort_before(const struct account *account, uint32_t line)
{
    struct abort *found = NULL;
    for (size_t i = 0; account->aborts && i < account->aborts->len; i++) {
        struct abort *abort = &g_array_index(account->aborts, struct abort, i);
        found = abort->line <= line && (!found || abort->line > found->line) ? abort : found;
    }
    return found;
}

static void count_abort(struct account *account, const struct profile_marker *marker, uint32_t line)
{
    struct abort *abort = abort_before(account, line);
    account->aborts = account->aborts ?: g_array_new(false, false, sizeof *abort);
    if (abort && abort->line == line)
        abort->marker = marker;
    else
        g_array_append_vals(account->aborts, &(struct abort){marker, line, 0}, 1);
}

static const struct profile_marker *costliest_abort(const struct account *account)
{
    struct abort most = {0};
    for (size_t i = 0; account->aborts && i < account->aborts->len; i++)
        if (g_array_index(account->aborts, struct abort, i).samples > most.samples)
            most = g_array_index(account->aborts, struct abort, i);
    return most.marker;
}

static void count_version(struct judge *judge, const struct profile_code *code)
{
    const struct profile *profile = judge->evidence->profile;
    if (code->kind != CODE_OPTIMIZED || !evidence_is_own(profile, code))
        return;
    struct account *account = account_of(judge, code->function);
    /* V8 drops code unseen without --explain, and also with it unless the code is on a stack. */
    if (g_str_equal(profile_module(profile, code->module)->path, "V8") && account->versions++ > 0 &&
        code->load_time)
        account->first_deopt = MIN(account->first_deopt, code->load_time);
    judge->compiled += code->load_time ? code->size : 0;
    account->recompiled += code->load_time >= account->first_deopt ? code->size : 0;
}

/* The compilers' time is shared out by the size of what they have made. */
static uint64_t cost_of_deopts(const struct judge *judge, const struct account *account)
{
    double share = judge->compiled ? account->recompiled / judge->compiled : 0;
    return account->since_deopt + (uint64_t)(share * judge->evidence->compiling);
}

static void count_marker(struct judge *judge, const struct profile_marker *marker)
{
    if (!marker->code) {
        judge->held_back = judge->held_back ?: marker->kind == MARKER_HELD_BACK ? marker : NULL;
        return;
    }
    struct account *account =
        account_of(judge, profile_code(judge->evidence->profile, marker->code)->function);
    /* V8 deoptimises each of a version's frames by itself. */
    if (marker->kind == MARKER_DEOPTIMIZED && !judge->is_deoptimized[marker->code]) {
        judge->is_deoptimized[marker->code] = true;
        account->deopts = account->deopts ?: g_ptr_array_new();
        g_ptr_array_add(account->deopts, (void *)marker);
        account->first_deopt = MIN(account->first_deopt, marker->time);
    } else if (marker->kind == MARKER_HELD_BACK) {
        account->held_back = marker;
    } else if (marker->kind == MARKER_ABORTED) {
        count_abort(account, marker,
                    profile_source(judge->evidence->profile, marker->source)->line);
    }
}

static void count_sample(const struct judge *judge, const struct profile_sample *sample)
{
    const struct profile *profile = judge->evidence->profile;
    struct stack_owner owner = judge->evidence->owners[sample->stack];
    if (!owner.stack || sample->state != THREAD_RUNNING ||
        (owner.stack != sample->stack && owner.role != STUB_INTERPRETS &&
         owner.role != STUB_DEOPTIMIZES))
        return;
    const struct profile_location *location = evidence_location(judge->evidence, owner.stack);
    const struct profile_code *code = profile_code(profile, location->code);
    bool is_low = code->kind == CODE_INTERPRETED || code->kind == CODE_BASELINE;
    /* A function that has been inlined has no more samples of its own. */
    for (uint32_t id = location->source; id; id = profile_source(profile, id)->caller) {
        struct account *account = account_of(judge, profile_source(profile, id)->function);
        account->recently_low += (is_low - account->recently_low) / RECENT_SAMPLES;
    }
    struct account *account = account_of(judge, code->function);
    account->low += is_low ? sample->weight : 0;
    account->last_code = code;
    struct abort *abort = abort_before(account, profile_source(profile, location->source)->line);
    if (abort && is_low)
        abort->samples += sample->weight;
    if (owner.role == STUB_DEOPTIMIZES || (is_low && sample->time > account->first_deopt))
        account->since_deopt += sample->weight;
    if (is_low && judge->held_back && sample->time >= judge->held_back->time)
        account->since_held += sample->weight;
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

static struct finding finding_at(const struct judge *judge, const struct account *account,
                                 enum finding_kind kind, const struct profile_marker *marker,
                                 uint64_t samples)
{
    struct finding finding =
        evidence_finding(judge->evidence, kind, account->function, marker ? marker->source : 0);
    finding.samples = samples;
    if (marker) {
        finding.reason = marker->detail;
        finding.code = marker->source ? marker->code : 0;
        finding.offset = marker->offset;
    }
    return finding;
}

/* Its samples are 0 if there is nothing to say. */
static struct finding judge_account(const struct judge *judge, const struct account *account)
{
    const struct profile *profile = judge->evidence->profile;
    uint64_t warm_up = WARM_UP_SECONDS * (profile->info.requested_hz ?: USUAL_HZ);
    uint64_t late = account->low - MIN(account->low, warm_up);
    uint32_t count = 0;
    const struct profile_marker *deopt =
        account->deopts && account->deopts->len >= MANY_DEOPTIMIZATIONS
            ? find_commonest(profile, account->deopts, &count)
            : NULL;
    if (count >= OFTEN_AT_ONE_PLACE) {
        struct finding finding =
            finding_at(judge, account, FINDING_DEOPTIMIZED, deopt, cost_of_deopts(judge, account));
        finding.count = account->deopts->len;
        return finding;
    }
    if (account->versions >= MANY_VERSIONS + (account->deopts ? account->deopts->len : 0)) {
        struct finding finding =
            finding_at(judge, account, FINDING_DEOPTIMIZED, NULL, cost_of_deopts(judge, account));
        finding.count = account->versions;
        finding.is_inferred = true;
        return finding;
    }
    if (account->held_back)
        return finding_at(judge, account, FINDING_LOW_TIER, account->held_back, account->low);
    if (late < judge->evidence->least || account->recently_low < 0.5 || judge->held_back ||
        evidence_remark(account->last_code, 0, UINT32_MAX, REMARK_FINAL))
        return (struct finding){0};
    const struct profile_marker *abort = costliest_abort(account);
    return finding_at(judge, account, abort ? FINDING_ABORTED : FINDING_LOW_TIER, abort,
                      account->low);
}

void evidence_judge_tiers(const struct evidence *evidence, GArray *findings)
{
    g_autoptr(GHashTable) accounts = g_hash_table_new_full(NULL, NULL, NULL, destroy_account);
    g_autofree bool *is_deoptimized = g_new0(bool, evidence->profile->codes->len);
    struct judge judge = {evidence, .is_deoptimized = is_deoptimized, .accounts = accounts};
    FOR_EACH_IN (evidence->profile->markers, struct profile_marker, marker)
        count_marker(&judge, marker);
    FOR_EACH_IN (evidence->profile->codes, struct profile_code, code)
        count_version(&judge, code);
    FOR_EACH_SAMPLE (evidence->profile, sample)
        count_sample(&judge, sample);

    const struct account *hottest = NULL;
    uint64_t held = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, accounts);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct account *account = value;
        struct finding finding = judge_account(&judge, account);
        if (finding.samples >= evidence->least)
            g_array_append_val(findings, finding);
        held += account->since_held;
        hottest = hottest && hottest->since_held >= account->since_held ? hottest : account;
    }
    if (hottest && held >= evidence->least) {
        struct finding finding =
            finding_at(&judge, hottest, FINDING_LOW_TIER, judge.held_back, held);
        finding.is_general = true;
        g_array_append_val(findings, finding);
    }
}
