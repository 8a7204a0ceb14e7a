#include "runtime/hotspot/vm/tables.h"

#include <string.h>

#include "target/remote_memory.h"

enum {
    MAX_ENTRIES = 8192
};

struct hotspot_tables {
    GHashTable *fields;    /* of struct hotspot_field */
    GHashTable *sizes;     /* of numbers, as pointers */
    GHashTable *constants; /* likewise */
};

struct reader {
    struct elf_image *library;
    uint64_t bias;
    struct remote_memory *memory;
};

static uint64_t exported(struct reader *reader, const char *name)
{
    g_autofree char *symbol = g_strconcat("gHotSpotVM", name, NULL);
    uint64_t address;
    if (!elf_image_find_symbol(reader->library, symbol, false, &address))
        return 0;
    return remote_memory_number(reader->memory, reader->bias + address, sizeof address);
}

/* The names of the variables that describe a table of numbers. */
struct number_table {
    const char *start, *stride, *name_offset, *value_offset;
};

static GHashTable *read_numbers(struct reader *reader, struct number_table table)
{
    GHashTable *numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t entry = exported(reader, table.start), stride = exported(reader, table.stride);
    uint64_t name_at = exported(reader, table.name_offset);
    uint64_t value_at = exported(reader, table.value_offset);
    for (int i = 0; i < MAX_ENTRIES; i++, entry += stride) {
        char *name = remote_memory_follow(reader->memory, entry + name_at);
        if (!name)
            break;
        uint64_t value = remote_memory_number(reader->memory, entry + value_at, sizeof(uint32_t));
        g_hash_table_insert(numbers, name, (void *)value);
    }
    return numbers;
}

static uint8_t size_of_field(const struct hotspot_tables *tables, const char *type)
{
    if (!type)
        return sizeof(uint64_t);
    if (g_str_has_suffix(type, "char"))
        return 1;
    if (g_str_has_prefix(type, "const "))
        type += strlen("const ");
    uint64_t size = hotspot_tables_size_of(tables, type);
    return size && size < sizeof(uint64_t) ? size : sizeof(uint64_t);
}

static void read_fields(struct reader *reader, struct hotspot_tables *tables)
{
    uint64_t entry = exported(reader, "Structs");
    uint64_t stride = exported(reader, "StructEntryArrayStride");
    uint64_t owner_at = exported(reader, "StructEntryTypeNameOffset");
    uint64_t name_at = exported(reader, "StructEntryFieldNameOffset");
    uint64_t type_at = exported(reader, "StructEntryTypeStringOffset");
    uint64_t is_static_at = exported(reader, "StructEntryIsStaticOffset");
    uint64_t offset_at = exported(reader, "StructEntryOffsetOffset");
    uint64_t address_at = exported(reader, "StructEntryAddressOffset");
    for (int i = 0; i < MAX_ENTRIES; i++, entry += stride) {
        g_autofree char *owner = remote_memory_follow(reader->memory, entry + owner_at);
        g_autofree char *name = remote_memory_follow(reader->memory, entry + name_at);
        g_autofree char *type = remote_memory_follow(reader->memory, entry + type_at);
        if (!owner || !name)
            return;
        bool is_static = remote_memory_number(reader->memory, entry + is_static_at, 4);
        struct hotspot_field field = {
            .offset = remote_memory_number(reader->memory,
                                           entry + (is_static ? address_at : offset_at), 8),
            .size = size_of_field(tables, type),
        };
        g_hash_table_insert(tables->fields, g_strconcat(owner, "::", name, NULL),
                            g_memdup2(&field, sizeof field));
    }
}

struct hotspot_tables *hotspot_tables_read(struct elf_image *library, uint64_t bias,
                                           struct remote_memory *memory)
{
    struct hotspot_tables *tables = g_new(struct hotspot_tables, 1);
    tables->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    remote_memory_forget(memory);
    struct reader reader = {library, bias, memory};
    tables->sizes = read_numbers(&reader, (struct number_table){"Types", "TypeEntryArrayStride",
                                                                "TypeEntryTypeNameOffset",
                                                                "TypeEntrySizeOffset"});
    tables->constants =
        read_numbers(&reader, (struct number_table){"IntConstants", "IntConstantEntryArrayStride",
                                                    "IntConstantEntryNameOffset",
                                                    "IntConstantEntryValueOffset"});
    read_fields(&reader, tables);
    return tables;
}

void hotspot_tables_destroy(struct hotspot_tables *tables)
{
    g_hash_table_unref(tables->fields);
    g_hash_table_unref(tables->sizes);
    g_hash_table_unref(tables->constants);
    g_free(tables);
}

struct hotspot_field hotspot_tables_field(const struct hotspot_tables *tables, const char *name)
{
    const struct hotspot_field *field = g_hash_table_lookup(tables->fields, name);
    return field ? *field : (struct hotspot_field){0};
}

uint64_t hotspot_tables_size_of(const struct hotspot_tables *tables, const char *type)
{
    return (uint64_t)g_hash_table_lookup(tables->sizes, type);
}

int32_t hotspot_tables_constant(const struct hotspot_tables *tables, const char *name,
                                int32_t fallback)
{
    void *value;
    bool found = g_hash_table_lookup_extended(tables->constants, name, NULL, &value);
    return found ? GPOINTER_TO_INT(value) : fallback;
}

void hotspot_tables_enumeration(const struct hotspot_tables *tables, const char *prefix,
                                const char **names, size_t count)
{
    GHashTableIter constants;
    g_hash_table_iter_init(&constants, tables->constants);
    for (void *name, *value; g_hash_table_iter_next(&constants, &name, &value);) {
        /* Those in capitals are limits, not members. */
        if (g_str_has_prefix(name, prefix) && (size_t)value < count &&
            g_ascii_islower(((const char *)name)[strlen(prefix)]))
            names[(size_t)value] = g_intern_string((const char *)name + strlen(prefix));
    }
}
