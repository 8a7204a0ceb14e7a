/* JavaScriptCore's names, as Bun writes them: `JSC-DFG: parse#EhDOvt`, `JSC-Thunk: call`. */
#include <string.h>

#include "runtime/perf_files/dialect.h"

static const struct {
    const char *mark, *name;
    enum code_kind kind;
} tiers[] = {
    {"JSC-Baseline: ", "baseline", CODE_BASELINE},
    {"JSC-DFG: ", "DFG", CODE_OPTIMIZED},
    {"JSC-FTL: ", "FTL", CODE_OPTIMIZED},
};

static bool parse(char *name, char *scratch, struct code_label *label)
{
    if (!g_str_has_prefix(name, "JSC-"))
        return false;
    label->function.name = name + strlen("JSC-");
    label->kind = CODE_STUB;
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
        if (!g_str_has_prefix(name, tiers[i].mark))
            continue;
        /* The hash is of the source, and tells functions with one name apart. */
        char *function = scratch + strlen(tiers[i].mark), *hash = strrchr(function, '#');
        if (hash)
            *hash = '\0';
        label->function = (struct function_name){*function ? function : "(anonymous)",
                                                 .linkage_name = name + strlen(tiers[i].mark)};
        label->kind = tiers[i].kind;
        label->tier = tiers[i].name;
        label->keeps_frame_pointer = true;
    }
    return true;
}

const struct dialect dialect_jsc = {.module = "JavaScriptCore", .parse = parse};
