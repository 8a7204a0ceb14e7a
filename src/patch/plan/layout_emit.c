/* The bytes of an edit, once its rows have addresses. */
#include "arch/mover.h"
#include "patch/plan/layout.h"

enum {
    LONGEST_PADDING = 24 /* that is run through rather than jumped over */
};

#define ROW(index) rows_at(layout->rows, index)

static const struct instruction_mover *mover_of(const struct layout *layout)
{
    return layout->pins->arch->mover;
}

static size_t put_jump(const struct layout *layout, uint64_t address, uint64_t target,
                       uint8_t *code)
{
    uint8_t jump[MOVER_MAX_SIZE];
    size_t size = mover_of(layout)->jump((struct placement){address, target, REACH_NEAR}, jump);
    if (code)
        memcpy(code, jump, size);
    return size;
}

size_t layout_jump_size(const struct layout *layout)
{
    return put_jump(layout, 0, 0, NULL);
}

bool layout_falls_out(const struct layout *layout, const struct region *region)
{
    for (uint32_t i = region->end; i-- > region->first;)
        if (ROW(i)->size)
            return ROW(i)->edited->kind == STATEMENT_INSTRUCTION &&
                   instruction_falls_through(&ROW(i)->edited->instruction);
    return true;
}

/* The row of the statement that holds an offset of the edit. */
static const struct row *edited_row_at(const struct layout *layout, uint64_t offset)
{
    return ROW(layout->new_rows[assembled_statement_at(layout->edited, offset)]);
}

uint64_t layout_address_of(const struct layout *layout, uint64_t offset)
{
    const struct row *row = edited_row_at(layout, offset);
    return row->address + offset - row->edited->offset;
}

size_t layout_encode(const struct layout *layout, const struct row *row, uint8_t *code)
{
    if (row->probe) {
        memcpy(code, row->probe->bytes, row->size);
        return row->size;
    }
    if (row->edited->boundary) {
        mover_of(layout)->fill(code, row->size);
        return row->size;
    }
    /* What has not changed is taken from the process, with the addresses of this run. */
    const struct statement *statement = row->edited, *source = row->original ?: statement;
    const uint8_t *bytes =
        row->original ? g_bytes_get_data(layout->pins->bytes, NULL) : layout->linked;
    bytes += source->offset;
    struct instruction instruction;
    if (instruction_relative_operand(&statement->instruction) &&
        layout->pins->arch->instruction_set->decode(
            bytes, source->size, layout->pins->address + source->offset, &instruction)) {
        const struct instruction_operand *operand = instruction_relative_operand(&instruction);
        uint64_t referent = statement->refers_inside
                                ? layout_address_of(layout, statement->referent)
                                : operand->value;
        return mover_of(layout)->move((struct movable){bytes, source->size, operand},
                                      (struct placement){row->address, referent, row->reach}, code);
    }
    memcpy(code, bytes, source->size);
    for (uint32_t i = 0; i < statement->link_count; i++) {
        const struct link *link = assembled_link(layout->edited, statement->first_link + i);
        uint32_t at = link->offset - statement->offset;
        if (!link->symbol && !link_field_write(link->field, code + at, row->address + at,
                                               layout_address_of(layout, link->addend)))
            return 0;
    }
    return source->size;
}

/* The offset of an instruction of the original that has the same frame as the row. */
static uint32_t origin_of(const struct layout *layout, const struct region *region, uint32_t index)
{
    for (uint32_t i = 0; region->is_detached && i < layout->rows->len; i++) {
        const struct statement *statement = ROW(i)->edited;
        if (!statement || !statement->refers_inside ||
            i - region->first < region->end - region->first)
            continue;
        if (edited_row_at(layout, statement->referent) - ROW(region->first) >= 0 &&
            edited_row_at(layout, statement->referent) - ROW(region->end) < 0)
            return ROW(i)->offset;
    }
    while (!ROW(index)->original && index > region->first && row_is_changed(ROW(index - 1)))
        index--;
    return ROW(index)->original ? ROW(index)->original->offset : ROW(index)->offset;
}

static void add_origin(const struct layout *layout, struct edit_record *record, uint64_t address,
                       uint32_t offset)
{
    uint64_t origin = layout->pins->address + MIN(offset, record->original->len - 1);
    g_array_append_val(record->origins, ((struct edit_origin){address, .origin = origin}));
}

static bool emit_rows(const struct layout *layout, const struct region *region, uint8_t *code,
                      struct edit_record *record, GError **error)
{
    for (uint32_t i = region->first; i < region->end; i++) {
        const struct row *row = ROW(i);
        if (!row->size)
            continue;
        g_autofree uint8_t *bytes = g_malloc(row->size + MOVER_MAX_SIZE);
        size_t size = layout_encode(layout, row, bytes);
        if (!size || size > row->size)
            return patch_file_refuse(layout->file, row->line, error,
                                     "the target of '%s' is out of reach from where it must go",
                                     row->edited->text);
        mover_of(layout)->fill(bytes + size, row->size - size);
        memcpy(code + (row->address - region->address), bytes, row->size);
        add_origin(layout, record, row->address, origin_of(layout, region, i));
        if (row->probe)
            edit_record_add_probe(record, row->probe);
    }
    return true;
}

static void fill_with_traps(const struct layout *layout, uint8_t *code, size_t size)
{
    for (size_t i = 0; i < size; i++)
        code[i] = mover_of(layout)->trap[i % mover_of(layout)->trap_size];
}

static bool emit_in_place(const struct layout *layout, const struct region *region,
                          struct edit_record *record, GError **error)
{
    uint8_t *code = record->edited->data + region->offset;
    uint32_t spare = region->room - region->size;
    uint64_t end = region->address + region->size;
    mover_of(layout)->fill(code + region->size, spare);
    if (spare > LONGEST_PADDING) {
        fill_with_traps(layout, code + region->size, spare);
        put_jump(layout, end, end + spare, code + region->size);
    }
    if (spare)
        add_origin(layout, record, end, region->offset + region->room);
    return emit_rows(layout, region, code, record, error);
}

static bool emit_detour(const struct layout *layout, const struct region *region,
                        struct edit_record *record, GError **error)
{
    uint64_t home = layout->pins->address + region->offset, end = region->address + region->size;
    size_t back_size = layout_falls_out(layout, region) ? layout_jump_size(layout) : 0;
    size_t used = record->detours->len;
    g_byte_array_set_size(record->detours, end + back_size - layout->detours);
    fill_with_traps(layout, record->detours->data + used, record->detours->len - used);
    fill_with_traps(layout, record->edited->data + region->offset, region->room);
    uint8_t *code = record->detours->data + (region->address - layout->detours);
    if (region->room)
        add_origin(layout, record, home, origin_of(layout, region, region->first));
    if (back_size)
        add_origin(layout, record, end, region->offset + region->room);
    if ((region->room &&
         !put_jump(layout, home, region->address, record->edited->data + region->offset)) ||
        (back_size && !put_jump(layout, end, home + region->room, code + region->size)))
        return patch_file_refuse(layout->file, ROW(region->first)->line, error,
                                 "the edit needs a detour, and all free memory is out of a jump's "
                                 "reach; make it fit in place, or shrink the runtime's code cache");
    return emit_rows(layout, region, code, record, error);
}

bool layout_emit(const struct layout *layout, struct edit_record *record, GError **error)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(layout->pins->bytes, &size);
    g_byte_array_append(record->original, bytes, size);
    g_byte_array_append(record->edited, bytes, size);
    for (size_t i = 0; i < layout->regions->len; i++) {
        const struct region *region = layout_region(layout, i);
        if (!(region->is_detoured ? emit_detour : emit_in_place)(layout, region, record, error))
            return false;
        if (memcmp(record->edited->data + region->offset, bytes + region->offset, region->room) !=
            0)
            g_array_append_val(record->changes,
                               ((struct disasm_range){region->offset, region->room}));
    }
    edit_record_sort_origins(record);
    return true;
}
