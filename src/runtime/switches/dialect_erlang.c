/* The BEAM's names: `$lists:map/2`, `$global::process_main`. A jitdump has no dollar. */
#include <string.h>

#include "runtime/perf_files/dialect.h"

static bool has_arity(const char *name)
{
    const char *slash = strrchr(name, '/'), *colon = strchr(name, ':');
    return slash && colon && colon > name && colon < slash && colon[1] != ':' && slash[1] &&
           !slash[1 + strspn(slash + 1, "0123456789")] && (g_ascii_islower(*name) || *name == '\'');
}

static bool parse(G_GNUC_UNUSED char *name, char *scratch, struct code_label *label)
{
    char *function = scratch + (*scratch == '$');
    bool is_stub = g_str_has_prefix(function, "global::") && !strchr(function, '(');
    char *prologue = strstr(function, "-CodeInfoPrologue");
    if (!is_stub && !prologue && !has_arity(function))
        return false;
    if (prologue)
        *prologue = '\0';
    label->function.name = function;
    label->kind = is_stub ? CODE_STUB : CODE_JIT;
    label->keeps_frame_pointer = !is_stub;
    return true;
}

const struct dialect dialect_erlang = {.module = "BEAM", .parse = parse};
