#include "view/explain/evidence.h"

enum {
    LEAST_SAMPLES = 20,
    LEAST_PART = 100, /* of all samples */
};

static const char *const modules[] = {"Java", "V8", "LuaJIT", NULL};

static const char *const compilers[] = {"CompileBroker::invoke_compiler_on_method",
                                        "v8::internal::OptimizedCompilationJob::ExecuteJob", NULL};

static const struct {
    const char *pattern;
    enum stub_role role;
} stubs[] = {
    {"vtable chunks", STUB_DISPATCHES},
    {"Builtin:*IC*_Megamorphic", STUB_LOOKS_UP},
    {"Builtin:LoadIC_Noninlined", STUB_LOOKS_UP},
    {"UncommonTrapBlob", STUB_DEOPTIMIZES},
    {"DeoptimizationBlob", STUB_DEOPTIMIZES},
    {"Builtin:DeoptimizationEntry*", STUB_DEOPTIMIZES},
    {"BytecodeHandler:*", STUB_INTERPRETS},
    {"Builtin:*Baseline*", STUB_INTERPRETS},
    {"[LuaJIT helper]", STUB_INTERPRETS},
};

/* HotSpot makes such methods to link a method handle to its target. */
static bool is_glue(const struct profile *profile, const struct profile_code *code)
{
    const char *name = profile_function(profile, code->function)->name;
    return g_str_has_prefix(name, "java.lang.invoke.") &&
           (strstr(name, ".LambdaForm$") || strstr(name, "$Holder."));
}

bool evidence_is_own(const struct profile *profile, const struct profile_code *code)
{
    return code->kind >= CODE_JIT && code->kind <= CODE_OPTIMIZED &&
           g_strv_contains(modules, profile_module(profile, code->module)->path) &&
           !is_glue(profile, code);
}

static enum stub_role role_of(const struct profile *profile, const struct profile_code *code)
{
    for (size_t i = 0; code->kind == CODE_STUB && i < G_N_ELEMENTS(stubs); i++)
        if (g_pattern_match_simple(stubs[i].pattern,
                                   profile_function(profile, code->function)->name))
            return stubs[i].role;
    return is_glue(profile, code) ? STUB_INTERPRETS : STUB_OTHER;
}

static uint64_t count_compiling(const struct profile *profile, const uint64_t *by_stack)
{
    g_autofree bool *is_compiler = g_new(bool, profile->codes->len);
    g_autofree bool *compiles = g_new0(bool, profile->stacks->len);
    for (uint32_t id = 0; id < profile->codes->len; id++)
        is_compiler[id] = g_strv_contains(
            compilers, profile_function(profile, profile_code(profile, id)->function)->name);
    uint64_t samples = 0;
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(profile, id);
        compiles[id] = compiles[stack->caller] ||
                       is_compiler[profile_location(profile, stack->location)->code];
        samples += compiles[id] ? by_stack[id] : 0;
    }
    return samples;
}

void evidence_init(struct evidence *evidence, const struct profile *profile)
{
    const struct sample_sums *sums = profile_sums(profile);
    *evidence = (struct evidence){
        profile, sums->by_stack, g_new0(struct stack_owner, profile->stacks->len),
        MAX(LEAST_SAMPLES, sums->weight / LEAST_PART), count_compiling(profile, sums->by_stack)};
    g_autofree bool *is_own = g_new(bool, profile->codes->len);
    g_autofree enum stub_role *roles = g_new(enum stub_role, profile->codes->len);
    for (uint32_t id = 0; id < profile->codes->len; id++) {
        is_own[id] = evidence_is_own(profile, profile_code(profile, id));
        roles[id] = role_of(profile, profile_code(profile, id));
    }
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        uint32_t code = evidence_location(evidence, id)->code;
        struct stack_owner owner = evidence->owners[profile_stack(profile, id)->caller];
        if (is_own[code])
            owner = (struct stack_owner){.stack = id};
        /* What an interpreter calls, it would call from any tier. */
        else if (owner.role <= STUB_INTERPRETS)
            owner = (struct stack_owner){owner.stack, code, roles[code]};
        evidence->owners[id] = owner;
    }
}

void evidence_clear(struct evidence *evidence)
{
    g_free(evidence->owners);
}

struct finding evidence_finding(const struct evidence *evidence, enum finding_kind kind,
                                uint32_t function, uint32_t source)
{
    const struct profile_source *place = profile_source(evidence->profile, source);
    const struct profile_function *start = profile_function(evidence->profile, function);
    return place->line
               ? (struct finding){kind, 0, place->function, place->file, place->line, .reason = ""}
               : (struct finding){kind, 0, function, start->file, start->line, .reason = ""};
}

const char *evidence_remark(const struct profile_code *code, uint32_t first, uint32_t last,
                            const char *start)
{
    for (size_t i = code->notes ? code->notes->len : 0; i-- > 0;) {
        const struct profile_note *note = &g_array_index(code->notes, struct profile_note, i);
        if (note->offset >= first && note->offset <= last && g_str_has_prefix(note->text, start))
            return note->text + strlen(start);
    }
    return NULL;
}
