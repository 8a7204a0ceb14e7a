#include "view/explain/words.h"

#include "base/containers/each.h"
#include "base/text.h"

/* The first row of the kind whose text the reason starts with. */
static const struct {
    enum finding_kind kind;
    const char *reason, *advice;
} advice[] = {
    {FINDING_DEOPTIMIZED, "marked for",
     "Something that it took for constant keeps changing: a call site's target, or a class that is "
     "loaded or redefined. Change that less often, or read it from a plain field."},
    {FINDING_DEOPTIMIZED, "deopt-lazy",
     "Something that it took for constant keeps changing, such as a prototype or a field's type. "
     "Finish setting those up before the hot code runs."},
    {FINDING_DEOPTIMIZED, "wrong",
     "This line keeps meeting new shapes of object or new functions. Make them in one place, with "
     "the same properties in the same order."},
    {FINDING_DEOPTIMIZED, "",
     "The compiler keeps betting on what this line does not keep to. Give it one type or one "
     "outcome, or move the rare case into a function of its own."},
    {FINDING_NOT_INLINED, "inlining too deep",
     "Flatten the chain of calls above it, or raise -XX:MaxInlineLevel."},
    {FINDING_NOT_INLINED, "inlining is off", "Leave that flag out."},
    {FINDING_NOT_INLINED, "don't inline", "It is marked so; call it less often."},
    {FINDING_NOT_INLINED, "",
     "Move the callee's rare paths into functions of their own, or move the loop into it."},
    {FINDING_MEGAMORPHIC_CALL, "",
     "Compilers inline at most two targets. Sort the work by type, test for the commonest type "
     "first, or put what differs in a field."},
    {FINDING_MEGAMORPHIC_ACCESS, "Builtin:Keyed",
     "Use a Map for keys that vary, and objects of one shape for the rest."},
    {FINDING_MEGAMORPHIC_ACCESS, "",
     "This line meets objects of over four shapes. Give them the same properties in the same "
     "order, as one constructor does."},
    {FINDING_LOW_TIER, "the code cache", "Raise -XX:ReservedCodeCacheSize."},
    {FINDING_LOW_TIER, "the compilers", "Leave that flag out."},
    {FINDING_LOW_TIER, "C2 is off", "Leave that flag out, unless a quick start matters more."},
    {FINDING_LOW_TIER, "huge method", "Split it, or run with -XX:-DontCompileHugeMethods."},
    {FINDING_LOW_TIER, "function is too big", "Split it."},
    {FINDING_LOW_TIER, "made not compilable",
     "A CompileCommand excludes it, or the compiler has given up on it; -XX:+PrintCompilation says "
     "which."},
    {FINDING_LOW_TIER, "",
     "See that the JIT is not switched off for it, and that the compiler's threads get a CPU."},
    {FINDING_ABORTED, "NYI",
     "Move what LuaJIT cannot compile, such as making a closure, out of the loop; 'luajit -jv' "
     "names it."},
    {FINDING_ABORTED, "",
     "Make the loop's body shorter and its types steady; 'luajit -jv' says where each trace ends."},
};

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[FINDING_KIND_COUNT] = {"deoptimized",      "not_inlined",
                                                          "megamorphic_call", "megamorphic_access",
                                                          "low_tier",         "aborted"};
    return names[kind];
}

static char *describe_event(const struct profile *profile, const struct finding *finding)
{
    switch (finding->kind) {
    case FINDING_DEOPTIMIZED:
        return g_strdup_printf("%s %s times",
                               finding->is_inferred ? "optimised anew" : "deoptimised",
                               TEXT_COUNT(finding->count));
    case FINDING_NOT_INLINED:
        return g_strdup_printf(
            "the call of %s is not inlined",
            profile_brief_label(
                profile, g_array_index(finding->targets, struct finding_target, 0).function));
    case FINDING_MEGAMORPHIC_CALL:
        return g_strdup("megamorphic call");
    case FINDING_MEGAMORPHIC_ACCESS:
        return g_strdup("megamorphic access to a property");
    case FINDING_ABORTED:
        return g_strdup("traces that begin here are aborted");
    default:
        return g_strdup(finding->is_general ? "all code stays in a low tier"
                                            : "it stays in a low tier");
    }
}

char *finding_describe(const struct profile *profile, const struct finding *finding)
{
    g_autofree char *event = describe_event(profile, finding);
    if (finding->kind == FINDING_MEGAMORPHIC_CALL)
        return g_strconcat(event, *finding->reason ? ", " : "", finding->reason, NULL);
    return g_strconcat(event, ": ", *finding->reason ? finding->reason : "the reason is not known",
                       NULL);
}

const char *finding_advise(const struct finding *finding)
{
    if (finding->is_inferred)
        return "Record with --explain for the reason. If that gives none, something that it took "
               "for constant keeps changing, such as a prototype.";
    if (finding->kind == FINDING_NOT_INLINED && !*finding->reason)
        return "The compiler says why with -XX:+PrintInlining or --trace-turbo-inlining. Often the "
               "caller has grown too large, or a flag forbids it.";
    size_t i = 0;
    while (advice[i].kind != finding->kind || !g_str_has_prefix(finding->reason, advice[i].reason))
        i++;
    return advice[i].advice;
}

static void add_comment(struct profile_code *code, uint32_t offset, const char *text)
{
    code->notes = code->notes ?: g_array_new(false, false, sizeof(struct profile_note));
    g_array_append_vals(code->notes, &(struct profile_note){offset, 0, NOTE_COMMENT, text}, 1);
}

/* The version that it is known from may have had no sample, so it heads all others. */
static void comment_on_versions(struct profile *profile, const struct finding *finding,
                                const char *text)
{
    const char *label = profile_function(profile, finding->function)->label;
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        struct profile_code *code = profile_code(profile, id);
        if (id == finding->code)
            add_comment(code, finding->offset, text);
        else if (profile_function(profile, code->function)->label == label)
            add_comment(code, 0, text);
    }
}

void findings_add_comments(struct profile *profile)
{
    g_autoptr(GArray) findings = findings_create(profile);
    FOR_EACH_IN (findings, struct finding, finding) {
        g_autofree char *description = finding_describe(profile, finding);
        g_autofree char *text = g_strconcat("FINDING: ", description, NULL);
        const char *kept = profile_string(profile, text, strlen(text));
        if (!finding->calls)
            comment_on_versions(profile, finding, kept);
        for (size_t i = 0; finding->calls && i < finding->calls->len; i++) {
            const struct profile_location *call =
                profile_location(profile, g_array_index(finding->calls, uint32_t, i));
            add_comment(profile_code(profile, call->code), call->offset, kept);
        }
    }
}
