#include "runtime/edits/edit_record.h"

#include <string.h>

#include "base/binary/cursor.h"
#include "base/containers/each.h"
#include "base/containers/search.h"

#define MAGIC "JSEDIT\0\1" /* the last byte is the version */

enum {
    LARGEST_RECORD = 256 << 20
};

/* Then come the detours, original, edited function, changes, origins and names. */
struct header {
    char magic[8];
    uint64_t time, address, barrier;
    uint32_t size, detours_size, change_count, origin_count;
    uint8_t only_counts, unused[15];
};
G_STATIC_ASSERT(sizeof(struct header) == EDIT_DETOURS_OFFSET);

struct edit_record *edit_record_create(uint64_t address, const struct function_name *function)
{
    struct edit_record *record = g_new(struct edit_record, 1);
    *record = (struct edit_record){
        .address = address,
        .name = g_strdup(function->name ?: ""),
        .linkage_name = g_strdup(function->linkage_name ?: ""),
        .file = g_strdup(function->file ?: ""),
        .original = g_byte_array_sized_new(1),
        .edited = g_byte_array_sized_new(1),
        .detours = g_byte_array_sized_new(1),
        .changes = g_array_new(false, false, sizeof(struct disasm_range)),
        .origins = g_array_new(false, false, sizeof(struct edit_origin)),
    };
    return record;
}

void edit_record_destroy(struct edit_record *record)
{
    g_byte_array_unref(record->original);
    g_byte_array_unref(record->edited);
    g_byte_array_unref(record->detours);
    g_array_unref(record->changes);
    g_array_unref(record->origins);
    g_free(record->name);
    g_free(record->linkage_name);
    g_free(record->file);
    g_free(record);
}

void edit_record_add_probe(struct edit_record *record, const struct counter_probe *probe)
{
    struct edit_origin start =
        g_array_index(record->origins, struct edit_origin, record->origins->len - 1);
    for (size_t i = 0; i < probe->shift_count && probe->shifts[i].offset < probe->size; i++) {
        struct edit_origin inside = {start.address + probe->shifts[i].offset, start.origin,
                                     .stack_shift = probe->shifts[i].depth};
        g_array_append_val(record->origins, inside);
    }
}

static int compare_origins(const void *a, const void *b)
{
    const struct edit_origin *left = a, *right = b;
    return COMPARE(left->address, right->address);
}

void edit_record_sort_origins(struct edit_record *record)
{
    g_array_sort(record->origins, compare_origins);
}

GByteArray *edit_record_encode(const struct edit_record *record)
{
    struct header header = {
        .time = record->time,
        .address = record->address,
        .barrier = record->barrier,
        .size = record->original->len,
        .detours_size = record->detours->len,
        .change_count = record->changes->len,
        .origin_count = record->origins->len,
        .only_counts = record->only_counts,
    };
    memcpy(header.magic, MAGIC, sizeof header.magic);
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (void *)&header, sizeof header);
    g_byte_array_append(bytes, record->detours->data, header.detours_size);
    g_byte_array_append(bytes, record->original->data, header.size);
    g_byte_array_append(bytes, record->edited->data, header.size);
    g_byte_array_append(bytes, (void *)record->changes->data,
                        header.change_count * sizeof(struct disasm_range));
    g_byte_array_append(bytes, (void *)record->origins->data,
                        header.origin_count * sizeof(struct edit_origin));
    const char *names[] = {record->name, record->linkage_name, record->file};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_byte_array_append(bytes, (void *)names[i], strlen(names[i]) + 1);
    return bytes;
}

bool edit_record_is_in(const struct map_entry *entry)
{
    return entry->path && g_str_has_prefix(entry->path, "/memfd:" EDIT_RECORD_NAME);
}

static void take_bytes(struct cursor *cursor, GByteArray *array, size_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes)
        g_byte_array_append(array, bytes, size);
}

static void take_rows(struct cursor *cursor, GArray *array, size_t count)
{
    const uint8_t *bytes = cursor_bytes(cursor, count * g_array_get_element_size(array));
    if (bytes)
        g_array_append_vals(array, bytes, count);
}

static bool has_sound_changes(const struct edit_record *record)
{
    uint64_t reached = 0;
    for (size_t i = 0; i < record->changes->len; i++) {
        const struct disasm_range *change = edit_record_change(record, i);
        if (change->offset < reached)
            return false;
        reached = (uint64_t)change->offset + change->size;
    }
    FOR_EACH_IN (record->origins, struct edit_origin, origin)
        if (origin->is_instruction && origin->origin - record->address >= record->original->len)
            return false;
    return reached > 0 && reached <= record->original->len;
}

static bool read_header(const struct target *target, uint64_t start, struct header *header)
{
    return target_read(target, start, header, sizeof *header) &&
           memcmp(header->magic, MAGIC, sizeof header->magic) == 0;
}

struct edit_record *edit_record_read(const struct target *target, uint64_t start, uint64_t end)
{
    struct header header;
    if (end - start > LARGEST_RECORD || !read_header(target, start, &header))
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(end - start);
    struct cursor cursor = cursor_over(bytes, target_read_some(target, start, bytes, end - start));
    AUTO(edit_record) record = edit_record_create(header.address, &(struct function_name){0});
    record->start = start;
    record->end = end;
    record->time = header.time;
    record->only_counts = header.only_counts;
    record->barrier = header.barrier;
    cursor_bytes(&cursor, sizeof header);
    take_bytes(&cursor, record->detours, header.detours_size);
    take_bytes(&cursor, record->original, header.size);
    take_bytes(&cursor, record->edited, header.size);
    take_rows(&cursor, record->changes, header.change_count);
    take_rows(&cursor, record->origins, header.origin_count);
    char **names[] = {&record->name, &record->linkage_name, &record->file};
    for (size_t i = 0; i < G_N_ELEMENTS(names) && (i == 0 || cursor_left(&cursor)); i++) {
        g_free(*names[i]);
        *names[i] = g_strdup(cursor_string(&cursor));
    }
    return !cursor.failed && has_sound_changes(record) ? g_steal_pointer(&record) : NULL;
}

bool edit_record_is_mapped(const struct edit_record *record, const struct target *target)
{
    struct header header;
    return read_header(target, record->start, &header) && header.time == record->time;
}

bool edit_record_is_in_force(const struct edit_record *record, const struct target *target)
{
    size_t size = record->edited->len;
    g_autofree uint8_t *live = g_malloc(size);
    if (!edit_record_is_mapped(record, target) || !target_read(target, record->address, live, size))
        return false;
    for (size_t i = 0; i < record->changes->len; i++) {
        const struct disasm_range *change = edit_record_change(record, i);
        if (memcmp(live + change->offset, record->edited->data + change->offset, change->size) != 0)
            return false;
    }
    return true;
}

static void destroy_record(void *record)
{
    edit_record_destroy(record);
}

GPtrArray *edit_records_list(const struct target *target)
{
    GPtrArray *records = g_ptr_array_new_with_free_func(destroy_record);
    g_autoptr(GArray) entries = maps_read(target->pid);
    for (size_t i = 0; i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (!edit_record_is_in(entry))
            continue;
        AUTO(edit_record) record = edit_record_read(target, entry->start, entry->end);
        if (record && edit_record_is_in_force(record, target))
            g_ptr_array_add(records, g_steal_pointer(&record));
    }
    return records;
}

void edit_record_overlay(const struct edit_record *record, const GByteArray *version,
                         uint8_t *function)
{
    for (size_t i = 0; i < record->changes->len; i++) {
        const struct disasm_range *change = edit_record_change(record, i);
        memcpy(function + change->offset, version->data + change->offset, change->size);
    }
}

struct edit_origin edit_record_origin(const struct edit_record *record, uint64_t address)
{
    struct edit_origin itself = {address, .origin = address};
    uint64_t offset = address - record->address;
    size_t count =
        SEARCH_COUNT(record->changes->len, i, edit_record_change(record, i)->offset <= offset);
    const struct disasm_range *change = count ? edit_record_change(record, count - 1) : NULL;
    if (!(change && offset - change->offset < change->size) &&
        !edit_record_has_detour_at(record, address))
        return itself;
    const struct edit_origin *origins = (const void *)record->origins->data;
    count = SEARCH_COUNT(record->origins->len, i, origins[i].address <= address);
    return count ? origins[count - 1] : itself;
}
