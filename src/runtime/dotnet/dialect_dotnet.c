/* .NET's names: `instance int32 [Assembly] Space.Type::Method(string)[OptimizedTier1]`. */
#include <string.h>

#include "runtime/perf_files/dialect.h"

static const struct {
    const char *mark, *name;
    enum code_kind kind;
} tiers[] = {
    {"[PreJIT]", "precompiled", CODE_OPTIMIZED},
    {"[QuickJitted]", "tier0", CODE_BASELINE},
    {"[MinOptJitted]", "minopt", CODE_BASELINE},
    {"[InstrumentedTier]", "tier0-instrumented", CODE_BASELINE},
    {"[InstrumentedTierOptimized]", "tier1-instrumented", CODE_OPTIMIZED},
    {"[OptimizedTier1]", "tier1", CODE_OPTIMIZED},
    {"[OptimizedTier1OSR]", "tier1-osr", CODE_OPTIMIZED},
    {"[Optimized]", "optimized", CODE_OPTIMIZED},
};

static bool parse(char *name, char *scratch, struct code_label *label)
{
    if (g_str_has_prefix(name, "stub<") || g_str_has_prefix(name, "stub ")) {
        label->function.name = name;
        label->kind = CODE_STUB;
        return true;
    }
    char *colons = strstr(scratch, "::");
    char *parameters = colons ? strchr(colons, '(') : NULL;
    char *assembly_end = parameters ? g_strrstr_len(scratch, colons - scratch, "] ") : NULL;
    char *end = assembly_end ? strrchr(parameters, ')') : NULL;
    if (!end || (end[1] && end[1] != '['))
        return false;

    label->kind = CODE_JIT;
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
        if (g_str_equal(end + 1, tiers[i].mark)) {
            label->kind = tiers[i].kind;
            label->tier = tiers[i].name;
        }
    }
    /* The signature tells overloads apart, but is the same at every tier. */
    name[end + 1 - scratch] = '\0';
    label->function.linkage_name = name;
    *parameters = '\0';
    label->function.name = assembly_end + 2;
    label->keeps_frame_pointer = true;
    /* The optimiser leaves it out of small methods, even of some that call others. */
    label->may_be_frameless = label->kind != CODE_BASELINE;
    return true;
}

const struct dialect dialect_dotnet = {.module = ".NET", .parse = parse};
