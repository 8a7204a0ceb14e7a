#include "runtime/hotspot/vm/pages.h"

#include "base/binary/cursor.h"

enum {
    PAGE = 4096,
    MAX_PAGES = 2048,
    MAX_STRING = 200
};

struct hotspot_pages {
    const struct target *target;
    GHashTable *copies;
};

struct hotspot_pages *hotspot_pages_create(const struct target *target)
{
    struct hotspot_pages *pages = g_new(struct hotspot_pages, 1);
    *pages = (struct hotspot_pages){target, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return pages;
}

void hotspot_pages_destroy(struct hotspot_pages *pages)
{
    g_hash_table_unref(pages->copies);
    g_free(pages);
}

static const char *page_at(struct hotspot_pages *pages, uint64_t address)
{
    uint64_t start = address - address % PAGE;
    const char *known = g_hash_table_lookup(pages->copies, (void *)start);
    if (known || !start || g_hash_table_size(pages->copies) == MAX_PAGES)
        return known;
    g_autofree char *page = g_malloc(PAGE);
    if (!target_read(pages->target, start, page, PAGE))
        return NULL;
    g_hash_table_insert(pages->copies, (void *)start, page);
    return g_steal_pointer(&page);
}

uint64_t hotspot_pages_number(struct hotspot_pages *pages, uint64_t address, size_t size)
{
    struct cursor page = cursor_over(page_at(pages, address), PAGE);
    cursor_bytes(&page, address % PAGE);
    return cursor_unsigned(&page, size);
}

char *hotspot_pages_string(struct hotspot_pages *pages, uint64_t address)
{
    const char *page = page_at(pages, address);
    if (!page)
        return NULL;
    size_t left = PAGE - address % PAGE;
    g_autofree char *start = g_strndup(page + address % PAGE, MIN(left, MAX_STRING));
    const char *rest = strlen(start) == left ? page_at(pages, address + left) : NULL;
    return rest ? g_strdup_printf("%s%.*s", start, MAX_STRING, rest) : g_steal_pointer(&start);
}
