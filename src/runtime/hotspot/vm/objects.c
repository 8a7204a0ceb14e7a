#include "runtime/hotspot/vm/objects.h"

#include "runtime/hotspot/vm/names.h"
#include "runtime/hotspot/vm/settings.h"

enum {
    MARK_WORD = 8,
    COMPACT_CLASS_SHIFT = 42, /* within the mark word */
    REMAP_BITS = 0xf000,
    ARRAY_HEADER_SHIFT = 16, /* within an array class's layout helper */
    MAX_FIELDS = 256,
    MAX_SUPERCLASSES = 8,
    MAX_FIELD_TABLE = 8192
};

struct hotspot_objects hotspot_objects_of(const struct hotspot_vm *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    if (!hotspot_read_static(vm, layout->string_class))
        return (struct hotspot_objects){.vm = vm};
    return (struct hotspot_objects){
        .vm = vm,
        .is_settled = true,
        .references = {hotspot_read_static(vm, layout->oop_base),
                       hotspot_read_static(vm, layout->oop_shift)},
        .classes = {hotspot_read_static(vm, layout->narrow_class_base),
                    hotspot_read_static(vm, layout->narrow_class_shift)},
        .has_narrow_references = hotspot_flag_is_on(vm, "UseCompressedOops"),
        .has_narrow_classes =
            vm->version >= 27 || hotspot_flag_is_on(vm, "UseCompressedClassPointers"),
        .has_compact_headers = hotspot_flag_is_on(vm, "UseCompactObjectHeaders"),
        .has_shifted_references = hotspot_flag_is_on(vm, "UseZGC") &&
                                  (vm->version >= 24 || hotspot_flag_is_on(vm, "ZGenerational")),
    };
}

uint64_t hotspot_decode_root(const struct hotspot_objects *objects, uint64_t word)
{
    /* The address starts right above whichever of four colour bits is set. */
    if (objects->has_shifted_references && word & REMAP_BITS)
        return word >> (g_bit_nth_msf(word & REMAP_BITS, -1) + 1);
    return word;
}

uint64_t hotspot_object_in_root(const struct hotspot_objects *objects, uint64_t slot)
{
    return hotspot_decode_root(objects, hotspot_read_word(objects->vm, slot));
}

uint64_t hotspot_root_of(const struct hotspot_vm *vm, uint64_t base, struct hotspot_field field)
{
    return base && !hotspot_has_handles(vm) ? base + field.offset : hotspot_read(vm, base, field);
}

static uint64_t widen(uint64_t narrow, struct hotspot_narrowing narrowing)
{
    return narrow ? narrowing.base + (narrow << narrowing.shift % 32) : 0;
}

uint64_t hotspot_decode_field(const struct hotspot_objects *objects, uint64_t word)
{
    return objects->has_narrow_references ? widen((uint32_t)word, objects->references)
                                          : hotspot_decode_root(objects, word);
}

uint64_t hotspot_object_in_field(const struct hotspot_objects *objects, uint64_t object,
                                 uint32_t offset)
{
    size_t size = objects->has_narrow_references ? sizeof(uint32_t) : sizeof(uint64_t);
    return object && offset ? hotspot_decode_field(
                                  objects, hotspot_read_number(objects->vm, object + offset, size))
                            : 0;
}

char *hotspot_read_class_name(const struct hotspot_vm *vm, uint64_t class)
{
    g_autofree char *name = hotspot_read_symbol(vm, hotspot_read(vm, class, vm->layout.class_name));
    return name ? hotspot_class_name(name) : NULL;
}

uint64_t hotspot_object_class(const struct hotspot_objects *objects, uint64_t object)
{
    const struct hotspot_vm *vm = objects->vm;
    struct {
        uint64_t mark, class;
    } header;
    if (!hotspot_copy(vm, object, &header, sizeof header))
        return 0;
    if (!objects->has_narrow_classes)
        return header.class;
    uint32_t narrow =
        objects->has_compact_headers ? header.mark >> COMPACT_CLASS_SHIFT : header.class;
    return widen(narrow, objects->classes);
}

GBytes *hotspot_object_bytes(const struct hotspot_objects *objects, uint64_t array, size_t limit)
{
    const struct hotspot_vm *vm = objects->vm;
    uint64_t class = hotspot_object_class(objects, array);
    g_autofree char *name = hotspot_read_symbol(vm, hotspot_read(vm, class, vm->layout.class_name));
    size_t width = g_strcmp0(name, "[C") == 0 ? sizeof(uint16_t) : g_strcmp0(name, "[B") == 0;
    size_t class_size = objects->has_compact_headers ? 0 : objects->has_narrow_classes ? 4 : 8;
    uint64_t length =
        width * hotspot_read_number(vm, array + MARK_WORD + class_size, sizeof(uint32_t));
    uint8_t header_size = hotspot_read(vm, class, vm->layout.class_shape) >> ARRAY_HEADER_SHIFT;
    uint64_t start = array + header_size;
    return length <= limit ? hotspot_copy_extent(vm, (struct extent){start, start + length}) : NULL;
}

struct field {
    uint16_t name_index;
    uint32_t offset;
};

/* Up to JDK 20: six 16-bit numbers. */
static struct field next_in_array(struct cursor *table)
{
    const int tag_bits = 2;
    cursor_u16(table); /* access flags */
    uint16_t name_index = cursor_u16(table);
    cursor_u32(table); /* signature and initial value */
    return (struct field){name_index, cursor_u32(table) >> tag_bits};
}

/* Later: five compressed numbers, the last of which says how many more follow. */
static struct field next_in_stream(const struct hotspot_vm *vm, struct cursor *table)
{
    const uint32_t initialized = 1 << 0, generic = 1 << 2, contended = 1 << 4;
    struct field field = {.name_index = hotspot_next_number(vm, table)};
    hotspot_next_number(vm, table); /* signature */
    field.offset = hotspot_next_number(vm, table);
    hotspot_next_number(vm, table); /* access flags */
    uint32_t extras = hotspot_next_number(vm, table) & (initialized | generic | contended);
    for (; extras; extras &= extras - 1)
        hotspot_next_number(vm, table);
    return field;
}

static uint32_t find_own_field(const struct hotspot_vm *vm, uint64_t class, const char *name)
{
    const struct hotspot_layout *layout = &vm->layout;
    bool is_stream = layout->class_field_stream.size;
    uint64_t array =
        hotspot_read(vm, class, is_stream ? layout->class_field_stream : layout->class_field_array);
    uint8_t bytes[MAX_FIELD_TABLE];
    struct cursor table =
        cursor_over(bytes, target_read_some(vm->target, array, bytes, sizeof bytes));
    cursor_u32(&table); /* its length */
    uint32_t count = hotspot_read(vm, class, layout->class_field_count);
    if (is_stream) {
        count = hotspot_next_number(vm, &table);
        hotspot_next_number(vm, &table); /* how many the VM has added */
    }
    uint64_t pool = hotspot_read(vm, class, layout->class_pool);
    for (size_t i = 0; i < MIN(count, MAX_FIELDS) && !table.failed; i++) {
        struct field field = is_stream ? next_in_stream(vm, &table) : next_in_array(&table);
        g_autofree char *found = hotspot_read_constant(vm, pool, field.name_index);
        if (g_strcmp0(found, name) == 0)
            return field.offset;
    }
    return 0;
}

uint32_t hotspot_field_offset(const struct hotspot_vm *vm, uint64_t class, const char *name)
{
    uint32_t offset = 0;
    for (int i = 0; i < MAX_SUPERCLASSES && class && !offset; i++) {
        offset = find_own_field(vm, class, name);
        class = hotspot_read(vm, class, vm->layout.class_super);
    }
    return offset;
}
