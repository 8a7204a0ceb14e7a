#include "runtime/hotspot/code/header.h"

enum {
    MAX_FRAME_WORDS = 1 << 20,
    LAST_LIVE_STATE = 2, /* not entrant; JDK 8 has one fewer before it */
    TOP_LEVEL = 4
};

/* A copy of a blob's struct. */
struct blob_copy {
    const struct hotspot_layout *layout;
    struct cursor bytes;
    uint64_t address;
    unsigned version;
};

#define NUMBER(copy, field) hotspot_get((copy)->bytes, (copy)->layout->field)
#define SIGNED(copy, field) hotspot_get_signed((copy)->bytes, (copy)->layout->field)
#define PLACE(copy, field) place_of(copy, (copy)->layout->field)

static uint64_t place_of(const struct blob_copy *copy, struct hotspot_field field)
{
    return (field.size == sizeof(uint64_t) ? 0 : copy->address) +
           hotspot_get_signed(copy->bytes, field);
}

static struct extent find_embedded_relocations(const struct blob_copy *copy)
{
    uint64_t start = PLACE(copy, blob_header_size);
    if (copy->layout->blob_relocation_size.size)
        return (struct extent){start, start + NUMBER(copy, blob_relocation_size)};
    /* The tables leave out the two fields after _data_end, so we check the one that we can. */
    struct cursor unlisted = copy->bytes;
    cursor_bytes(&unlisted, copy->layout->blob_data_end.offset + sizeof(uint64_t));
    return cursor_u64(&unlisted) == start ? (struct extent){start, cursor_u64(&unlisted)}
                                          : (struct extent){0};
}

static void parse_embedded(const struct blob_copy *copy, struct hotspot_header *header)
{
    header->verified_entry = NUMBER(copy, nmethod_entry);
    header->oops = (struct extent){PLACE(copy, nmethod_oops), PLACE(copy, nmethod_metadata)};
    header->metadata = (struct extent){header->oops.end, PLACE(copy, nmethod_scopes)};
    header->scopes = (struct extent){header->metadata.end, PLACE(copy, nmethod_pc_descs)};
    header->pc_descs = (struct extent){header->scopes.end, PLACE(copy, nmethod_dependencies)};
    header->handlers =
        (struct extent){PLACE(copy, nmethod_handlers), PLACE(copy, nmethod_null_checks)};
    header->null_checks = (struct extent){header->handlers.end, PLACE(copy, nmethod_end)};
    struct extent relocations = find_embedded_relocations(copy);
    if (relocations.end <= header->content)
        header->relocations = relocations;
}

/* The parts that the VM updates. */
static void parse_mutable(const struct blob_copy *copy, struct hotspot_header *header)
{
    bool is_inside = copy->layout->nmethod_metadata.size;
    uint64_t start = is_inside ? PLACE(copy, blob_header_size) : NUMBER(copy, blob_mutable_data);
    header->relocations = (struct extent){start, start + NUMBER(copy, blob_relocation_size)};
    header->oops = (struct extent){header->code.end, PLACE(copy, blob_size)};
    if (is_inside) {
        header->oops.end = header->code.end + NUMBER(copy, nmethod_metadata);
        header->metadata = (struct extent){header->oops.end, PLACE(copy, blob_size)};
    } else {
        header->metadata =
            (struct extent){header->relocations.end, start + NUMBER(copy, blob_mutable_size)};
    }
}

static void parse_detached(const struct blob_copy *copy, struct hotspot_header *header)
{
    uint64_t fixed = NUMBER(copy, nmethod_tables);
    header->verified_entry = header->code.start + NUMBER(copy, nmethod_entry);
    parse_mutable(copy, header);
    header->null_checks = (struct extent){fixed + NUMBER(copy, nmethod_null_checks),
                                          fixed + NUMBER(copy, nmethod_handlers)};
    header->handlers =
        (struct extent){header->null_checks.end, fixed + NUMBER(copy, nmethod_pc_descs)};
    header->pc_descs = (struct extent){header->handlers.end, fixed + NUMBER(copy, nmethod_scopes)};
    header->scopes =
        (struct extent){header->pc_descs.end, fixed + NUMBER(copy, nmethod_tables_size)};
}

static bool parse_nmethod(const struct blob_copy *copy, struct hotspot_header *header)
{
    header->method = NUMBER(copy, nmethod_method);
    header->compile_id = NUMBER(copy, nmethod_compile_id);
    header->level = NUMBER(copy, nmethod_level);
    header->is_osr = SIGNED(copy, nmethod_entry_bci) >= 0;
    header->is_alive = NUMBER(copy, nmethod_state) <= LAST_LIVE_STATE - (copy->version == 8);
    header->is_being_installed = SIGNED(copy, nmethod_state) < 0;
    header->is_in_use = NUMBER(copy, nmethod_state) == 0;
    header->osr_entry = header->is_osr ? NUMBER(copy, nmethod_osr_entry) : 0;
    header->stubs = PLACE(copy, nmethod_stubs);
    header->exception_handler = PLACE(copy, nmethod_exceptions);
    header->deopt_handler = PLACE(copy, nmethod_deopt);
    header->handle_deopt_handler = PLACE(copy, nmethod_handle_deopt);
    header->original_pc_offset = SIGNED(copy, nmethod_original_pc);
    (copy->layout->is_detached ? parse_detached : parse_embedded)(copy, header);

    uint64_t *const optional[] = {&header->stubs, &header->exception_handler,
                                  &header->deopt_handler, &header->handle_deopt_handler};
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
        if (*optional[i] <= header->code.start || *optional[i] >= header->code.end)
            *optional[i] = 0;
    return header->compile_id != 0 && header->level <= TOP_LEVEL;
}

static bool parse(const struct hotspot_vm *vm, uint64_t block, struct cursor copy,
                  struct hotspot_header *header)
{
    const struct hotspot_layout *layout = &vm->layout;
    if (!hotspot_get(copy, layout->block_is_used))
        return false;
    cursor_bytes(&copy, layout->size_of.block);
    const struct blob_copy *blob =
        &(struct blob_copy){layout, copy, block + layout->size_of.block, vm->version};
    *header = (struct hotspot_header){
        .block = block,
        .size = layout->size_of.block + NUMBER(blob, blob_size),
        .name = NUMBER(blob, blob_name),
        .frame_size = CLAMP(SIGNED(blob, blob_frame_size), 0, MAX_FRAME_WORDS) * sizeof(uint64_t),
    };
    header->content = PLACE(blob, blob_content);
    header->code = (struct extent){PLACE(blob, blob_code), PLACE(blob, blob_code_end)};
    header->frame_complete = header->code.start + MAX(SIGNED(blob, blob_frame_complete), 0);

    bool is_ordered = blob->address < header->content && header->content <= header->code.start &&
                      header->code.start < header->code.end &&
                      header->code.end <= block + header->size;
    bool is_nmethod = NUMBER(blob, blob_header_size) == layout->size_of.nmethod;
    return is_ordered && (!is_nmethod || parse_nmethod(blob, header));
}

static size_t header_size(const struct hotspot_vm *vm)
{
    return vm->layout.size_of.block + vm->layout.size_of.nmethod;
}

bool hotspot_header_read(const struct hotspot_vm *vm, uint64_t block, struct hotspot_header *header)
{
    uint8_t bytes[2 * HOTSPOT_MAX_STRUCT];
    size_t size = target_read_some(vm->target, block, bytes, header_size(vm));
    return parse(vm, block, cursor_over(bytes, size), header);
}

bool hotspot_header_read_each(const struct hotspot_vm *vm, const uint64_t *blocks, size_t count,
                              void (*visit)(void *context, size_t index,
                                            const struct hotspot_header *header),
                              void *context)
{
    size_t size = header_size(vm), done = 0;
    g_autofree uint8_t *batch = g_malloc(MIN(count, REMOTE_MEMORY_MAX_BATCH) * size);
    for (size_t got; done < count && (got = remote_memory_read_each(vm->memory, blocks + done,
                                                                    count - done, size, batch));) {
        for (size_t i = 0; i < got; i++, done++) {
            struct hotspot_header header;
            if (parse(vm, blocks[done], cursor_over(batch + i * size, size), &header))
                visit(context, done, &header);
        }
    }
    return done == count;
}

/* JDK 17 keeps the code of an unloaded class for two more sweeps, without its method. */
bool hotspot_header_is_unchanged(const struct hotspot_vm *vm, const struct hotspot_header *header)
{
    struct hotspot_header now;
    return hotspot_header_read(vm, header->block, &now) && hotspot_header_same(header, &now) &&
           now.method == header->method;
}
