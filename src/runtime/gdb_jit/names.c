#include "runtime/gdb_jit/names.h"

#include <string.h>

#include "code/symbols.h"

/* Julia's `julia_solve_47` has a serial number, which differs from run to run. */
static char *name_in_julia(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "julia_") && !g_str_has_prefix(symbol, "japi1_"))
        return NULL;
    const char *start = symbol + strlen("julia_"), *end = strrchr(start, '_');
    return end && end > start && end[1] && !end[1 + strspn(end + 1, "0123456789")]
               ? g_strndup(start, end - start)
               : NULL;
}

char *gdb_jit_name_of(const char *symbol)
{
    char *name = symbol_demangle(symbol);
    /* Numba's tags encode the compiler's flags. */
    char *tags = name ? strstr(name, "[abi:v") : NULL;
    if (tags)
        *tags = '\0';
    return name ?: name_in_julia(symbol);
}
