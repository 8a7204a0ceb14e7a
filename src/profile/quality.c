#include "profile/quality.h"

#include <glib.h>
#include <string.h>

enum {
    INHERITED_FLAGS = QUALITY_TRUNCATED | QUALITY_GUESSED | QUALITY_UNKNOWN | QUALITY_AMBIGUOUS |
                      QUALITY_INTERPRETED
};

/* Frames that stand where a script's functions should. Stripped builds keep these names. */
static const struct {
    const char *name;
    enum missing_script missing;
} stand_ins[] = {
    {"_PyEval_EvalFrameDefault", MISSING_PYTHON},
    {"Builtin:InterpreterEntryTrampoline", MISSING_JAVASCRIPT},
    {"Builtin:InterpreterEntryTrampolineForProfiling", MISSING_JAVASCRIPT},
    {"Builtins_InterpreterEntryTrampoline", MISSING_JAVASCRIPT},
    {"[LuaJIT interpreter]", MISSING_LUA},
    {"[Lua callers not read]", MISSING_LUA},
    {"luaV_execute", MISSING_LUA},
    {"lua_pcallk", MISSING_LUA},
    {"lua_callk", MISSING_LUA},
    {"rb_vm_exec", MISSING_RUBY},
    {"execute_ex", MISSING_PHP},
    {"Perl_runops_standard", MISSING_PERL},
    {"TclNRRunCallbacks", MISSING_TCL},
    {"Rf_eval", MISSING_R},
    {"[frames parked in the heap]", MISSING_VIRTUAL_THREAD},
};

static enum missing_script find_missing(const struct quality_frame *frame)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++)
        if (frame->name[0] == stand_ins[i].name[0] && g_str_equal(frame->name, stand_ins[i].name))
            return stand_ins[i].missing;
    return MISSING_NONE;
}

/* As in "libfoo.so+0x1a40". */
static bool is_named_by_offset(const char *name, const char *module)
{
    const char *slash = strrchr(module, '/'), *file = slash ? slash + 1 : module;
    return g_str_has_prefix(name, file) && g_str_has_prefix(name + strlen(file), "+0x");
}

struct quality quality_of_frame(const struct quality_frame *frame)
{
    struct quality quality = {
        .flags = (frame->kind == CODE_UNKNOWN ? QUALITY_UNKNOWN : 0) |
                 (frame->is_ambiguous ? QUALITY_AMBIGUOUS : 0) |
                 (frame->is_script ? QUALITY_IS_SCRIPT : 0) |
                 (frame->is_script && frame->kind == CODE_INTERPRETED ? QUALITY_INTERPRETED : 0),
    };
    /* Folded stacks have no modules, and their names are another tool's. */
    if (!frame->name || !frame->module || !*frame->module)
        return quality;
    if (frame->kind == CODE_NATIVE && is_named_by_offset(frame->name, frame->module))
        quality.flags |= QUALITY_NO_SYMBOL;
    quality.missing = frame->is_script ? MISSING_NONE : find_missing(frame);
    return quality;
}

struct quality quality_of_call(struct quality caller, struct quality frame)
{
    /* These interpreters are shown as callees of the functions that they run. */
    bool follows_script = frame.missing == MISSING_PYTHON || frame.missing == MISSING_RUBY ||
                          frame.missing == MISSING_PHP;
    if (follows_script && caller.flags & QUALITY_IS_SCRIPT)
        frame.missing = MISSING_NONE;
    return (struct quality){(caller.flags & INHERITED_FLAGS) | frame.flags,
                            frame.missing ?: caller.missing};
}

void quality_count(struct quality_counts *counts, struct quality stack, uint64_t weight)
{
    bool is_lacking = stack.flags & (QUALITY_TRUNCATED | QUALITY_UNKNOWN) || stack.missing;
    counts->samples += weight;
    counts->whole_named += is_lacking ? 0 : weight;
    counts->complete += stack.flags & QUALITY_TRUNCATED ? 0 : weight;
    counts->guessed += stack.flags & QUALITY_GUESSED ? weight : 0;
    counts->unknown += stack.flags & QUALITY_UNKNOWN ? weight : 0;
    counts->ambiguous += stack.flags & QUALITY_AMBIGUOUS ? weight : 0;
    counts->no_symbol += stack.flags & QUALITY_NO_SYMBOL ? weight : 0;
    counts->interpreted += stack.flags & QUALITY_INTERPRETED ? weight : 0;
    counts->missing[stack.missing] += weight;
}
