#include "coverage/pieces.h"

#include <string.h>

#include "code/signature.h"

struct linker {
    const struct coverage *coverage;
    GHashTable *by_symbol; /* to an array of the pieces that are not cold */
    GHashTable *firsts;    /* by function */
};

static const char *symbol_of(const struct coverage *coverage, const struct coverage_function *piece)
{
    return coverage_symbol(coverage_name(coverage, piece));
}

/* It ends the symbol, or is followed by a number. */
static const char *find_suffix(const char *symbol, const char *suffix)
{
    for (const char *at = symbol; (at = strstr(at, suffix)); at++) {
        const char *rest = at + strlen(suffix);
        if (!*rest || (*rest == '.' && g_ascii_isdigit(rest[1])))
            return at;
    }
    return NULL;
}

static bool refers_to(const struct profile_code *code, const struct profile_code *other)
{
    FOR_EACH_IN (code->references, struct profile_reference, reference)
        if (reference->address - other->address < other->size)
            return true;
    return false;
}

static void insert_after(struct coverage_function *place, struct coverage_function *piece)
{
    piece->next = place->next;
    place->next = piece;
    piece->is_first = false;
}

/* What was skipped is listed apart, with its reason. */
static void link_warm(const struct linker *linker, struct coverage_function *piece)
{
    const char *symbol = symbol_of(linker->coverage, piece);
    piece->role = find_suffix(symbol, ".part") ? COVERAGE_SPLIT : COVERAGE_COPY;
    GPtrArray *namesakes = g_hash_table_lookup(linker->by_symbol, symbol);
    if (!namesakes)
        g_hash_table_insert(linker->by_symbol, (char *)symbol, namesakes = g_ptr_array_new());
    g_ptr_array_add(namesakes, piece);

    /* The variants of a destructor have one label, and call each other. */
    int stem = signature_stem_length(symbol);
    char *key = g_strdup_printf("%d%.*s\n%s", !piece->skipped, stem, symbol,
                                coverage_name(linker->coverage, piece)->label);
    struct coverage_function *first = g_hash_table_lookup(linker->firsts, key);
    if (first && symbol[stem]) {
        insert_after(first, piece);
    } else if (first) {
        piece->next = first;
        first->is_first = false;
    }
    g_hash_table_insert(linker->firsts, key, piece->is_first ? piece : first);
}

/* Static functions may share a symbol. The right one jumps to the part. */
static void link_cold(const struct linker *linker, struct coverage_function *piece)
{
    const struct coverage *coverage = linker->coverage;
    const char *symbol = symbol_of(coverage, piece);
    g_autofree char *wanted = g_strndup(symbol, find_suffix(symbol, ".cold") - symbol);
    const GPtrArray *namesakes = g_hash_table_lookup(linker->by_symbol, wanted);
    struct coverage_function *owner = NULL;
    for (size_t i = 0; namesakes && i < namesakes->len; i++) {
        struct coverage_function *other = namesakes->pdata[i];
        if (!other->skipped == !piece->skipped &&
            (!owner || refers_to(coverage_code(coverage, other), coverage_code(coverage, piece))))
            owner = other;
    }
    if (owner)
        insert_after(owner, piece);
}

void coverage_pieces_link(const struct coverage *coverage, struct coverage_module *module)
{
    g_autoptr(GHashTable) by_symbol =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct linker linker = {coverage, by_symbol, firsts};
    FOR_EACH_IN (module->functions, struct coverage_function, piece) {
        piece->is_first = true;
        if (coverage_code(coverage, piece)->kind != CODE_NATIVE)
            continue;
        if (find_suffix(symbol_of(coverage, piece), ".cold"))
            piece->role = COVERAGE_COLD;
        else
            link_warm(&linker, piece);
    }
    FOR_EACH_IN (module->functions, struct coverage_function, piece)
        if (piece->role == COVERAGE_COLD)
            link_cold(&linker, piece);
}
