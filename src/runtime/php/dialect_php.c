/* The names that opcache.jit_debug writes: `TRACE-3$parse$12`, `JIT$Parser::parse`. */
#include <string.h>

#include "runtime/perf_files/dialect.h"

static bool parse(char *name, char *scratch, struct code_label *label)
{
    bool is_trace = g_str_has_prefix(name, "TRACE-");
    char *start = strchr(scratch, '$'), *end = strrchr(scratch, '$');
    if (is_trace ? start == end : !g_str_has_prefix(name, "JIT$"))
        return false;
    if (is_trace)
        *end = '\0';
    bool is_stub = start[1] == '$';
    label->function.name = is_stub || !start[1] ? name : start + 1;
    label->kind = is_stub ? CODE_STUB : CODE_JIT;
    label->tier = is_trace ? "trace" : NULL;
    return true;
}

const struct dialect dialect_php = {.module = "opcache", .parse = parse};
