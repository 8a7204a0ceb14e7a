/* Mono's names: `Space.Type:Method (int,string)`, `(wrapper managed-to-native) Type:Method ()`. */
#include <string.h>

#include "runtime/perf_files/dialect.h"

static bool parse(char *name, char *scratch, struct code_label *label)
{
    bool is_wrapper = g_str_has_prefix(scratch, "(wrapper ");
    char *parameters = g_strrstr(scratch, " ("), *colon = strchr(scratch, ':');
    if (!parameters || !colon || colon > parameters || colon[1] == ':' ||
        !g_str_has_suffix(parameters, ")") || (!is_wrapper && strchr(colon, ' ') != parameters) ||
        g_str_has_prefix(scratch, "RegExp"))
        return false;
    *parameters = '\0';
    label->function = (struct function_name){scratch, .linkage_name = name};
    label->kind = is_wrapper ? CODE_STUB : CODE_JIT;
    return true;
}

const struct dialect dialect_mono = {.module = "Mono", .parse = parse};
