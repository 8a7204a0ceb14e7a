/* What leads into the copy: the old entries and cases, the tables, and the unwinder. */
#include "cover/instrument/copy.h"

#include "base/binary/bytes.h"
#include "rewrite/eh_writer.h"
#include "rewrite/exception_table.h"
#include "rewrite/unwind_rows.h"

static uint64_t address_of(const struct copy *copy, const struct function *function,
                           enum function_label label)
{
    return assembly_address(copy->assembly, copy_label(copy, function, label));
}

/* Indirect branches must still land on an endbr64 or a bti. */
static bool put_jump(const struct program *program, bool has_landing, struct placement placement)
{
    uint8_t code[sizeof program->prober->landing + MOVER_MAX_SIZE];
    struct cursor old = binary_at(program->binary, placement.address);
    size_t landing = has_landing ? sizeof program->prober->landing : 0;
    memcpy(code, program->prober->landing, sizeof program->prober->landing);
    placement.address += landing;
    size_t size = program->binary->arch->mover->jump(placement, code + landing);
    memcpy((uint8_t *)old.next, code, MIN(landing + size, cursor_left(&old)));
    return size > 0;
}

static bool divert_case(const struct copy *copy, const struct diversion *diversion)
{
    const struct program *program = copy->program;
    const struct step *step = program_step(program, diversion->step);
    if (step->block == OUTSIDE)
        return true;
    if (diversion->jump != step->address)
        put_jump(program, false, (struct placement){step->address, diversion->jump, REACH_SHORT});
    return put_jump(program, diversion->keeps_landing,
                    (struct placement){diversion->jump, copy_landing(copy, step), REACH_NEAR});
}

bool copy_divert(const struct copy *copy)
{
    const struct program *program = copy->program;
    bool reaches = true;
    FOR_EACH_IN (program->functions, struct function, function) {
        if (function->skipped || !function->is_head)
            continue;
        uint64_t entry = address_of(copy, function, LABEL_FROM_OUTSIDE);
        reaches &= put_jump(
            program, program_step(program, function->first_step)->flags & INSTRUCTION_LANDING,
            (struct placement){function->start, entry, REACH_NEAR});
    }
    FOR_EACH_IN (program->diversions, struct diversion, diversion)
        reaches &= divert_case(copy, diversion);
    return reaches;
}

GBytes *copy_make_tables(const struct copy *copy)
{
    const struct program *program = copy->program;
    size_t size = program->entries->len ? program->tables.end - program->tables.start : 0;
    uint8_t *bytes = g_memdup2(binary_at(program->binary, program->tables.start).next, size);
    FOR_EACH_IN (program->entries, struct table_entry, entry) {
        const struct step *step = program_step(program, entry->step);
        if (step->block == OUTSIDE)
            continue;
        uint64_t value = copy_landing(copy, step) - entry->base;
        memcpy(bytes + (entry->address - program->tables.start), &value, entry->size);
    }
    return g_bytes_new_take(bytes, size);
}

static GArray *spans_of(const struct copy *copy, const struct function *function)
{
    return assembly_spans(copy->assembly, copy_label(copy, function, LABEL_START),
                          copy_label(copy, function, LABEL_END));
}

/* Returns the new table's address. */
static uint64_t carry_exception_table(const struct copy *copy, const struct function *function,
                                      struct copy_unwind *unwind)
{
    const struct program *program = copy->program;
    AUTO(exception_table) table = exception_table_read(
        function->entry, binary_at(program->binary, function->entry->exception_table));
    FOR_EACH_IN (table->sites, struct call_site, site)
        if (site->landing_pad)
            site->landing_pad =
                copy_landing(copy, program_step_at(program, function, site->landing_pad));
    uint64_t address = unwind->address + unwind->bytes->len;
    g_autoptr(GArray) spans = spans_of(copy, function);
    exception_table_carry(table, spans, unwind->address, unwind->bytes);
    return address;
}

static void carry_entry(const struct copy *copy, const struct function *function,
                        uint64_t exception_table, struct eh_writer *writer)
{
    AUTO(unwind_rows) rows = unwind_rows_read(function->entry);
    g_autoptr(GArray) spans = spans_of(copy, function);
    g_autoptr(GByteArray) program = g_byte_array_new();
    unwind_rows_carry(rows, copy->program->binary->arch, spans, program);
    eh_writer_add(writer, &(struct eh_entry){function->entry->common,
                                             address_of(copy, function, LABEL_START),
                                             address_of(copy, function, LABEL_END), exception_table,
                                             cursor_over(program->data, program->len)});
}

void copy_make_unwind(const struct copy *copy, struct copy_unwind *unwind)
{
    const GArray *functions = copy->program->functions;
    GByteArray *bytes = unwind->bytes = g_byte_array_new();
    g_autofree uint64_t *tables = g_new0(uint64_t, functions->len + 1);
    for (uint32_t i = 0; i < functions->len; i++) {
        const struct function *function = program_function(copy->program, i);
        if (!function->skipped && function->entry && function->entry->exception_table)
            tables[i] = carry_exception_table(copy, function, unwind);
    }
    bytes_put_unsigned(bytes, 0, -bytes->len % 8);

    unwind->frames = bytes->len;
    AUTO(eh_writer) writer = eh_writer_create(unwind->address + bytes->len);
    FOR_EACH_IN (copy->program->binary->frames->entries, struct eh_entry, entry)
        eh_writer_add(writer, entry);
    for (uint32_t i = 0; i < functions->len; i++) {
        const struct function *function = program_function(copy->program, i);
        if (!function->skipped && function->entry)
            carry_entry(copy, function, tables[i], writer);
    }
    eh_writer_put_frames(writer, bytes);
    unwind->index = bytes->len;
    eh_writer_put_index(writer, unwind->address + bytes->len, bytes);
}
