/*
 * A program that links libgcc statically and this library dynamically gets our _Unwind_Find_FDE()
 * in place of libgcc's. On a system without libgcc_s.so.1, its own code must still unwind.
 */
#include <link.h>
#include <stdbool.h>

#include "base/binary/dwarf_numbers.h"
#include "eh_frame.h"
#include "unwinder.h"

/* .eh_frame_hdr, in the one encoding that linkers write. */
struct table {
    uint8_t version, eh_frame_encoding, count_encoding, row_encoding;
    int32_t eh_frame;
    uint32_t count;
    struct row {
        int32_t start, fde;
    } rows[];
};

struct search {
    uintptr_t pc;
    const struct table *table;
};

static int find_table(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const struct table *table = NULL;
    bool holds_pc = false;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            table = (const struct table *)start;
        holds_pc |= segment->p_type == PT_LOAD && search->pc - start < segment->p_memsz;
    }
    if (holds_pc)
        search->table = table;
    return holds_pc;
}

static bool is_searchable(const struct table *table)
{
    return table && table->version == 1 && (table->eh_frame_encoding & 0x0f) == DW_EH_PE_sdata4 &&
           table->count_encoding == DW_EH_PE_udata4 &&
           table->row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && table->count;
}

/* The size follows the start, in the same encoding, whose width shows in which reading fits. */
static uint64_t size_of_code(const uint8_t *fde, uintptr_t start)
{
    static const uint8_t encodings[] = {DW_EH_PE_pcrel | DW_EH_PE_sdata8, DW_EH_PE_absptr,
                                        DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4};
    for (size_t i = 0; i < sizeof encodings; i++) {
        struct cursor cursor = cursor_over(fde + offsetof(struct eh_frame_record, start), 16);
        if (eh_frame_read_pointer(&cursor, encodings[i]) == start)
            return eh_frame_read_pointer(&cursor, encodings[i] & 0x0f);
    }
    return 0;
}

const void *unwinder_search_objects(void *pc, struct unwinder_bases *bases)
{
    struct search search = {.pc = (uintptr_t)pc};
    dl_iterate_phdr(find_table, &search);
    if (!is_searchable(search.table))
        return NULL;

    uintptr_t base = (uintptr_t)search.table;
    const struct row *row = search.table->rows;
    for (size_t count = search.table->count; count > 1; count -= count / 2) {
        if (base + row[count / 2].start <= search.pc)
            row += count / 2;
    }
    uintptr_t start = base + row->start;
    const uint8_t *fde = (const uint8_t *)(base + row->fde);
    *bases = (struct unwinder_bases){.function = (void *)start};
    return search.pc - start < size_of_code(fde, start) ? fde : NULL;
}
