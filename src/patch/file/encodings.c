#include "patch/file/encodings.h"

#include <stdbool.h>

struct encodings {
    GHashTable *raws; /* by text */
    GString *table;
};

struct encodings *encodings_create(void)
{
    struct encodings *encodings = g_new(struct encodings, 1);
    *encodings = (struct encodings){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                    g_string_new(NULL)};
    return encodings;
}

void encodings_destroy(struct encodings *encodings)
{
    g_hash_table_unref(encodings->raws);
    g_string_free(encodings->table, true);
    g_free(encodings);
}

char *encodings_add(struct encodings *encodings, const char *text, const char *raw)
{
    const char *known = g_hash_table_lookup(encodings->raws, text);
    if (known && !g_str_equal(known, raw))
        return g_strdup(raw);
    if (!known) {
        g_hash_table_insert(encodings->raws, g_strdup(text), g_strdup(raw));
        g_string_append_printf(encodings->table, "        exact_case \"\\text\", \"%s\", %s\n", raw,
                               text);
    }
    return g_strconcat("exact ", text, NULL);
}

/* GNU as respaces a macro's arguments, so both texts must arrive as arguments to compare equal. */
void encodings_append_macros(const struct encodings *encodings, GString *file)
{
    if (encodings->table->len == 0)
        return;
    g_string_append_printf(
        file,
        "    .macro exact_case given, bytes, known:vararg\n"
        "        .ifeqs \"\\given\", \"\\known\"; \\bytes; .Lis_known = 1; .endif\n"
        "    .endm\n"
        "    .macro exact text:vararg\n"
        "        .Lis_known = 0\n"
        "%s"
        "        .ifeq .Lis_known; \\text; .endif\n"
        "    .endm\n\n",
        encodings->table->str);
}
