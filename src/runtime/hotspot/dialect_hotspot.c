/* HotSpot's names in its perf map: `int java.lang.String.indexOf(java.lang.String, int)`. */
#include <string.h>

#include "runtime/hotspot/vm/methods.h"
#include "runtime/perf_files/dialect.h"

/* That of a hidden class, as in `Main$$Lambda/0x00007f0c01000a00.run`. */
static void drop_address(char *name)
{
    char *address = strstr(name, "/0x"), *rest = address ? strchr(address, '.') : NULL;
    if (rest)
        memmove(address, rest, strlen(rest) + 1);
}

static bool parse(char *name, char *scratch, struct code_label *label)
{
    size_t type_length = strcspn(name, " (:*&<");
    if (type_length == 0 || name[type_length] != ' ' || !g_str_has_suffix(name, ")"))
        return false;
    char *method = name + type_length + 1;
    size_t length = strcspn(method, " (:");
    if (method[length] != '(' || !memchr(method, '.', length))
        return false;
    method[length] = '\0';
    char *with_parameters = scratch + type_length + 1;
    drop_address(method);
    drop_address(with_parameters);
    label->function = (struct function_name){.name = method, .linkage_name = with_parameters};
    label->kind = CODE_JIT;
    return true;
}

const struct dialect dialect_hotspot = {.module = HOTSPOT_MODULE, .parse = parse};
