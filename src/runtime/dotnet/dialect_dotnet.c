/* .NET's names: `instance int32 [Assembly] Space.Type::Method(string)[OptimizedTier1]`. */
#include "runtime/dotnet/dialect_dotnet.h"

#include <string.h>

static const struct {
    const char *mark, *name;
    enum code_kind kind;
} tiers[] = {
    {"", NULL, CODE_JIT},
    {"[MinOptJitted]", "minopt", CODE_BASELINE},
    {"[Optimized]", "optimized", CODE_OPTIMIZED},
    {"[QuickJitted]", "tier0", CODE_BASELINE},
    {"[OptimizedTier1]", "tier1", CODE_OPTIMIZED},
    {"[OptimizedTier1OSR]", "tier1-osr", CODE_OPTIMIZED},
    {"[InstrumentedTier]", "tier0-instrumented", CODE_BASELINE},
    {"[InstrumentedTierOptimized]", "tier1-instrumented", CODE_OPTIMIZED},
    [DOTNET_PRECOMPILED] = {"[PreJIT]", "precompiled", CODE_OPTIMIZED},
};

void dotnet_label_tier(struct code_label *label, unsigned tier)
{
    label->kind = tiers[tier].kind;
    label->tier = tiers[tier].name;
    label->keeps_frame_pointer = true;
    /* The optimiser leaves it out of small methods, even of some that call others. */
    label->may_be_frameless = label->kind != CODE_BASELINE;
}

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

    unsigned tier = DOTNET_PRECOMPILED;
    while (tier > 0 && !g_str_equal(end + 1, tiers[tier].mark))
        tier--;
    dotnet_label_tier(label, tier);
    /* The signature tells overloads apart, but is the same at every tier. */
    name[end + 1 - scratch] = '\0';
    label->function.linkage_name = name;
    *parameters = '\0';
    label->function.name = assembly_end + 2;
    return true;
}

const struct dialect dialect_dotnet = {.module = ".NET", .parse = parse};
