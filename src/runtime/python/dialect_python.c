/* CPython's names for its trampolines: `py::Class.method:/app/a.py`. */
#include <string.h>

#include "runtime/perf_files/dialect.h"

static bool parse(char *name, G_GNUC_UNUSED char *scratch, struct code_label *label)
{
    const char *tag = "py::";
    char *colon = g_str_has_prefix(name, tag) ? strchr(name + strlen(tag), ':') : NULL;
    if (!colon || colon[1] == ':')
        return false;
    *colon = '\0';
    label->function =
        (struct function_name){.name = name + strlen(tag), .file = colon + 1, .is_script = true};
    label->kind = CODE_INTERPRETED;
    return true;
}

const struct dialect dialect_python = {.module = "CPython", .parse = parse};
