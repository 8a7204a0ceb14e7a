/*
 * A PcDesc ties the instructions that end at its offset to a scope. A scope is three compressed
 * numbers: the offset of its caller's scope, its method's index in the metadata, and a bytecode
 * index.
 */
#include "runtime/hotspot/code/scopes.h"

#include "base/binary/bytes.h"

enum {
    MAX_INLINE_DEPTH = 256
};

struct decoder {
    const struct hotspot_vm *vm;
    struct hotspot_methods *methods;
    struct hotspot_blob *blob;
    struct cursor scopes, metadata;
    struct source_table *table;
    struct id_table by_offset, by_content; /* ids of sources */
};

static uint32_t intern_source(struct decoder *decoder, uint32_t index, uint32_t bci,
                              uint32_t caller)
{
    struct cursor metadata = decoder->metadata;
    cursor_bytes(&metadata, (index - UINT64_C(1)) * sizeof(uint64_t));
    const struct hotspot_method *method = hotspot_methods_find_referenced(
        decoder->methods, cursor_u64(&metadata), decoder->blob->presence.last_seen);
    struct source source = {.function.name = HOTSPOT_UNKNOWN_METHOD, .caller = caller};
    if (method) {
        source.function = method->function;
        source.file = method->function.file;
        source.line = hotspot_method_line(method, bci);
    }
    if (!caller)
        source.function = (struct function_name){0};

    uint32_t *id = id_table_slot(&decoder->by_content, (uint64_t)index << 32 | source.line, caller);
    if (!*id)
        *id = source_table_add(decoder->table, source);
    return *id;
}

/* 0 if the scope is garbled. */
static uint32_t source_of(struct decoder *decoder, uint32_t offset, int depth)
{
    uint32_t known = id_table_get(&decoder->by_offset, offset, 0);
    if (known || offset == 0 || depth == MAX_INLINE_DEPTH)
        return known;
    struct cursor stream = decoder->scopes;
    cursor_bytes(&stream, offset);
    uint32_t caller_offset = hotspot_next_number(decoder->vm, &stream);
    uint32_t index = hotspot_next_number(decoder->vm, &stream);
    uint32_t biased_bci = hotspot_next_number(decoder->vm, &stream); /* 0 is the method's entry */
    if (stream.failed || caller_offset >= offset)
        return 0;
    uint32_t caller = source_of(decoder, caller_offset, depth + 1);
    if (caller_offset && !caller)
        return 0;
    uint32_t id = intern_source(decoder, index, MAX(biased_bci, 1) - 1, caller);
    return *id_table_slot(&decoder->by_offset, offset, 0) = id;
}

static void mark_sources(struct decoder *decoder, struct cursor pc_descs)
{
    struct hotspot_blob *blob = decoder->blob;
    const struct hotspot_layout *layout = &decoder->vm->layout;
    const struct code *code = blob->code;
    struct source own = {.file = code->function.file, .line = code->function.line};
    uint32_t prologue = source_table_add(decoder->table, own);
    uint32_t prologue_end = blob->header.frame_complete - code->address, previous = 0;
    source_table_mark(decoder->table, 0, prologue);

    while (cursor_left(&pc_descs) >= layout->size_of.pc_desc) {
        struct cursor pc_desc = cursor_slice(&pc_descs, layout->size_of.pc_desc);
        uint32_t end = hotspot_get(pc_desc, layout->pc_desc_offset);
        if (end <= previous || end >= code->size)
            continue; /* the first and the last are sentinels */
        g_array_append_val(blob->described, end);
        uint32_t source = source_of(decoder, hotspot_get(pc_desc, layout->pc_desc_scope), 0);
        if (end > prologue_end)
            source_table_mark(decoder->table, MAX(previous, prologue_end), source);
        previous = end;
    }
    /* What is left is the way out, and stubs. */
    source_table_mark(decoder->table, previous, prologue);
}

void hotspot_scopes_read(const struct hotspot_vm *vm, struct hotspot_methods *methods,
                         struct hotspot_blob *blob)
{
    g_autoptr(GBytes) pc_descs = hotspot_copy_extent(vm, blob->header.pc_descs);
    g_autoptr(GBytes) scopes = hotspot_copy_extent(vm, blob->header.scopes);
    g_autoptr(GBytes) metadata = hotspot_copy_extent(vm, blob->header.metadata);
    struct decoder decoder = {
        .vm = vm,
        .methods = methods,
        .blob = blob,
        .scopes = cursor_of(scopes),
        .metadata = cursor_of(metadata),
        .table = source_table_create(),
    };
    blob->code->sources = decoder.table;
    blob->described = g_array_new(false, false, sizeof(uint32_t));
    mark_sources(&decoder, cursor_of(pc_descs));
    id_table_clear(&decoder.by_offset);
    id_table_clear(&decoder.by_content);
}
