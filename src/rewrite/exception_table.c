#include "rewrite/exception_table.h"

#include <dwarf.h>

#include "base/binary/bytes.h"
#include "base/binary/call_frame.h"
#include "base/containers/search.h"

enum {
    MAX_CHAIN = 4096,
    TYPE_SIZE = 4, /* as we write them */
};

/* The table does not say how long its parts are: they reach as far as its call sites use them. */
struct usage {
    struct cursor actions, specifications;
    const uint8_t *actions_end, *specifications_end;
    uint64_t type_count;
};

static bool follow_specification(struct usage *usage, uint64_t offset)
{
    struct cursor list = usage->specifications;
    cursor_bytes(&list, offset);
    for (uint64_t type; (type = cursor_uleb(&list));)
        usage->type_count = MAX(usage->type_count, type);
    usage->specifications_end = MAX(usage->specifications_end, list.next);
    return !list.failed;
}

static bool follow_actions(struct usage *usage, uint64_t offset)
{
    for (size_t length = 0; length < MAX_CHAIN; length++) {
        struct cursor record = usage->actions;
        cursor_bytes(&record, offset);
        int64_t filter = cursor_sleb(&record);
        offset = record.next - usage->actions.next;
        int64_t distance = cursor_sleb(&record);
        if (record.failed || (filter < 0 && !follow_specification(usage, -(filter + 1))))
            return false;
        usage->type_count = MAX(usage->type_count, (uint64_t)MAX(filter, 0));
        usage->actions_end = MAX(usage->actions_end, record.next);
        if (distance == 0)
            return true;
        offset += distance;
    }
    return false;
}

static bool read_sites(struct exception_table *table, const struct eh_entry *entry,
                       struct cursor sites, uint8_t encoding, struct usage *usage)
{
    for (uint64_t reached = entry->start; cursor_left(&sites);) {
        struct call_site site = {.start = entry->start + eh_read_pointer(&sites, encoding, 0)};
        site.end = site.start + eh_read_pointer(&sites, encoding, 0);
        uint64_t pad = eh_read_pointer(&sites, encoding, 0);
        site.landing_pad = pad ? entry->start + pad : 0;
        site.action = cursor_uleb(&sites);
        if (site.start < reached || site.end < site.start ||
            (site.action && !follow_actions(usage, site.action - 1)))
            return false;
        reached = site.end;
        g_array_append_val(table->sites, site);
    }
    return !sites.failed;
}

/* Types are numbered backwards from `end`, an offset in `bytes`, which lie at `address`. */
static bool read_types(struct exception_table *table, struct cursor bytes, uint64_t address,
                       uint64_t end, uint64_t count)
{
    size_t size = (table->type_encoding & 7) == DW_EH_PE_udata4 ? 4 : 8;
    if (count > end / size)
        return false;
    for (uint64_t number = 1; number <= count; number++) {
        struct cursor field = bytes;
        uint64_t offset = end - number * size;
        cursor_bytes(&field, offset);
        uint64_t type = eh_read_pointer(&field, table->type_encoding, address + offset);
        if (field.failed)
            return false;
        g_array_append_val(table->types, type);
    }
    return true;
}

struct exception_table *exception_table_read(const struct eh_entry *entry, struct cursor bytes)
{
    AUTO(exception_table) table = g_new0(struct exception_table, 1);
    table->sites = g_array_new(false, false, sizeof(struct call_site));
    table->types = g_array_new(false, false, sizeof(uint64_t));
    struct cursor rest = bytes;
    if (cursor_u8(&rest) != DW_EH_PE_omit) /* its landing pads are in another function */
        return NULL;
    table->type_encoding = cursor_u8(&rest);
    uint64_t types_end = table->type_encoding == DW_EH_PE_omit ? 0 : cursor_uleb(&rest);
    struct usage usage = {.specifications = rest};
    cursor_bytes(&usage.specifications, types_end);
    uint8_t site_encoding = cursor_u8(&rest);
    struct cursor sites = cursor_slice(&rest, cursor_uleb(&rest));
    usage.actions = rest;
    usage.actions_end = rest.next;
    usage.specifications_end = usage.specifications.next;
    if (!read_sites(table, entry, sites, site_encoding, &usage) ||
        (types_end && !read_types(table, bytes, entry->exception_table,
                                  usage.specifications.next - bytes.next, usage.type_count)))
        return NULL;
    table->actions = (struct cursor){.next = rest.next, .end = usage.actions_end};
    table->specifications =
        (struct cursor){.next = usage.specifications.next, .end = usage.specifications_end};
    return g_steal_pointer(&table);
}

void exception_table_destroy(struct exception_table *table)
{
    g_array_unref(table->sites);
    g_array_unref(table->types);
    g_free(table);
}

static void add_site(GArray *sites, struct call_site site)
{
    struct call_site *last =
        sites->len ? &g_array_index(sites, struct call_site, sites->len - 1) : NULL;
    if (last && last->end == site.start && last->landing_pad == site.landing_pad &&
        last->action == site.action)
        last->end = site.end;
    else
        g_array_append_val(sites, site);
}

static GArray *move_sites(const struct exception_table *table, const GArray *spans)
{
    GArray *moved = g_array_new(false, false, sizeof(struct call_site));
    const struct call_site *sites = (const struct call_site *)table->sites->data;
    for (size_t i = 0; i < spans->len; i++) {
        const struct assembly_span *span = &g_array_index(spans, struct assembly_span, i);
        uint64_t end = span->origin + (span->is_copy ? span->size : 1);
        size_t index = SEARCH_COUNT(table->sites->len, j, sites[j].end <= span->origin);
        for (; index < table->sites->len && sites[index].start < end; index++) {
            struct call_site site = sites[index];
            site.start = span->address + (MAX(site.start, span->origin) - span->origin);
            site.end = span->address + (site.end < end ? site.end - span->origin : span->size);
            add_site(moved, site);
        }
    }
    return moved;
}

static void put_sites_and_actions(const struct exception_table *table, const GArray *spans,
                                  GByteArray *bytes)
{
    uint64_t start = g_array_index(spans, struct assembly_span, 0).address;
    g_autoptr(GArray) sites = move_sites(table, spans);
    g_autoptr(GByteArray) encoded = g_byte_array_new();
    for (size_t i = 0; i < sites->len; i++) {
        const struct call_site *site = &g_array_index(sites, struct call_site, i);
        bytes_put_uleb(encoded, site->start - start);
        bytes_put_uleb(encoded, site->end - site->start);
        bytes_put_uleb(encoded, site->landing_pad ? site->landing_pad - start : 0);
        bytes_put_uleb(encoded, site->action);
    }
    bytes_put_unsigned(bytes, DW_EH_PE_uleb128, 1);
    bytes_put_counted(bytes, encoded->data, encoded->len);
    g_byte_array_append(bytes, table->actions.next, cursor_left(&table->actions));
}

void exception_table_carry(const struct exception_table *table, const GArray *spans,
                           uint64_t address, GByteArray *bytes)
{
    bytes_put_unsigned(bytes, DW_EH_PE_omit, 1);
    if (table->type_encoding == DW_EH_PE_omit) {
        bytes_put_unsigned(bytes, DW_EH_PE_omit, 1);
        put_sites_and_actions(table, spans, bytes);
        return;
    }
    g_autoptr(GByteArray) middle = g_byte_array_new();
    put_sites_and_actions(table, spans, middle);
    uint8_t indirection = table->type_encoding & DW_EH_PE_indirect;
    bytes_put_unsigned(bytes, indirection | DW_EH_PE_pcrel | DW_EH_PE_sdata4, 1);
    bytes_put_uleb(bytes, middle->len + table->types->len * TYPE_SIZE);
    g_byte_array_append(bytes, middle->data, middle->len);
    for (size_t i = table->types->len; i-- > 0;) {
        uint64_t type = g_array_index(table->types, uint64_t, i);
        bytes_put_unsigned(bytes, type ? type - (address + bytes->len) : 0, TYPE_SIZE);
    }
    g_byte_array_append(bytes, table->specifications.next, cursor_left(&table->specifications));
}
