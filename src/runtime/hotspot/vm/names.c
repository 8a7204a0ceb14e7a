#include "runtime/hotspot/vm/names.h"

#include <glib.h>
#include <string.h>

static void append_class(GString *text, const char *name, size_t length)
{
    const char *address = g_strrstr_len(name, length, "+0x");
    for (const char *end = address ? address : name + length; name < end; name++)
        g_string_append_c(text, *name == '/' ? '.' : *name);
}

/* Appends the type whose descriptor starts at `next`, and returns where that ends. */
static const char *append_type(GString *text, const char *next)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(next, "[");
    next += dimensions;
    const char *letter = *next ? strchr(letters, *next) : NULL;
    if (letter) {
        g_string_append(text, primitives[letter - letters]);
    } else if (*next == 'L') {
        size_t length = strcspn(++next, ";");
        append_class(text, next, length);
        next += length;
    }
    while (dimensions-- > 0)
        g_string_append(text, "[]");
    return *next ? next + 1 : next;
}

char *hotspot_class_name(const char *internal)
{
    GString *text = g_string_new(NULL);
    if (internal[0] == '[')
        append_type(text, internal);
    else
        append_class(text, internal, strlen(internal));
    return g_string_free(text, FALSE);
}

char *hotspot_parameters(const char *signature)
{
    GString *text = g_string_new("(");
    for (const char *next = signature + (*signature == '('); *next && *next != ')';) {
        if (text->len > 1)
            g_string_append(text, ", ");
        next = append_type(text, next);
    }
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

char *hotspot_source_path(const char *internal_class, const char *file)
{
    const char *last_slash = strrchr(internal_class, '/');
    int package_length = last_slash ? last_slash + 1 - internal_class : 0;
    return g_strdup_printf("%.*s%s", package_length, internal_class, file);
}
