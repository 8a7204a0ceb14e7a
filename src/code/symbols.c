#include "code/symbols.h"

#include <libiberty/demangle.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/search.h"

/* By radix: a runtime has a hundred thousand symbols, and the program waits for a core meanwhile.
 */
static void sort_by_address(GArray *symbols)
{
    const unsigned digit_bits = 11, digits = 1 << digit_bits;
    struct symbol *all = (struct symbol *)symbols->data, *from = all;
    g_autofree struct symbol *spare = g_new(struct symbol, symbols->len);
    g_autofree uint32_t *places = g_new(uint32_t, digits);
    uint64_t varying = 0;
    for (size_t i = 0; i < symbols->len; i++)
        varying |= all[i].address ^ all[0].address;
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += digit_bits) {
        struct symbol *to = from == all ? spare : all;
        memset(places, 0, digits * sizeof *places);
        for (size_t i = 0; i < symbols->len; i++)
            places[(from[i].address >> shift) % digits]++;
        for (uint32_t digit = 0, sum = 0; digit < digits; digit++) {
            sum += places[digit];
            places[digit] = sum - places[digit];
        }
        for (size_t i = 0; i < symbols->len; i++)
            to[places[(from[i].address >> shift) % digits]++] = from[i];
        from = to;
    }
    if (from != all)
        memcpy(all, from, symbols->len * sizeof *all);
}

/* `malloc` rather than `__libc_malloc`, and `free` rather than `cfree@GLIBC_2.2.5`. */
static bool is_better_known(const struct symbol *symbol, const struct symbol *other)
{
    if (!symbol->size != !other->size)
        return symbol->size;
    size_t underscores = strspn(symbol->name, "_"), other_underscores = strspn(other->name, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    if (symbol->binding != other->binding)
        return symbol->binding < other->binding;
    size_t length = strcspn(symbol->name, "@"), other_length = strcspn(other->name, "@");
    return length != other_length ? length < other_length : strcmp(symbol->name, other->name) < 0;
}

void symbols_sort(GArray *symbols)
{
    sort_by_address(symbols);
    struct symbol *all = (struct symbol *)symbols->data;
    size_t kept = 0;
    for (size_t i = 0; i < symbols->len; i++) {
        if (kept == 0 || all[i].address != all[kept - 1].address)
            all[kept++] = all[i];
        else if (is_better_known(&all[i], &all[kept - 1]))
            all[kept - 1] = all[i];
    }
    g_array_set_size(symbols, kept);
}

const struct symbol *symbols_around(const GArray *symbols, uint64_t address,
                                    const struct symbol **above)
{
    const struct symbol *all = (const struct symbol *)symbols->data;
    size_t count = SEARCH_COUNT(symbols->len, i, all[i].address <= address);
    *above = count < symbols->len ? &all[count] : NULL;
    return count ? &all[count - 1] : NULL;
}

char *symbol_demangle(const char *name)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
    char *demangled = cplus_demangle(name, DMGL_AUTO);
    char *copy = g_strdup(demangled);
    free(demangled);
    return copy;
}
