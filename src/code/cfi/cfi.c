#include "code/cfi/cfi.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/id_table.h"
#include "code/cfi/cfi_entry.h"
#include "code/elf/frames.h"

enum {
    RECENT_ENTRIES = 16
};

struct cfi {
    const struct arch *arch;
    Elf *elf;   /* NULL for a JIT's table */
    void *copy; /* of a JIT's table */
    struct eh_section section;
    struct eh_index index;
    /* NULL until needed, which with an index the first never is. */
    struct eh_frame *eh_frame, *debug_frame;

    struct recent_entry {
        const uint8_t *program; /* tells the entry from others */
        struct cfi_entry *entry;
    } recent[RECENT_ENTRIES];
    bool has_met_damage, is_damage_claimed;
};

struct cfi *cfi_from_elf(Elf *elf, const struct arch *arch)
{
    struct cfi *cfi = g_atomic_rc_box_new(struct cfi);
    *cfi = (struct cfi){
        .arch = arch, .elf = elf, .section = elf_eh_frame(elf), .index = elf_eh_index(elf)};
    return cfi;
}

struct cfi *cfi_from_eh_frame(const void *bytes, size_t size, uint64_t address,
                              const struct arch *arch)
{
    if (size == 0)
        return NULL;
    struct cfi *cfi = g_atomic_rc_box_new(struct cfi);
    *cfi = (struct cfi){.arch = arch, .copy = g_memdup2(bytes, size)};
    cfi->section = (struct eh_section){cursor_over(cfi->copy, size), .address = address};
    return cfi;
}

struct cfi *cfi_create_damaged(void)
{
    struct cfi *cfi = g_atomic_rc_box_new0(struct cfi);
    cfi->section.bytes.failed = true;
    return cfi;
}

struct cfi *cfi_retain(struct cfi *cfi)
{
    return cfi ? g_atomic_rc_box_acquire(cfi) : NULL;
}

static void clear(void *pointer)
{
    struct cfi *cfi = pointer;
    for (size_t i = 0; i < RECENT_ENTRIES; i++)
        cfi_entry_destroy(cfi->recent[i].entry);
    g_clear_pointer(&cfi->eh_frame, eh_frame_destroy);
    g_clear_pointer(&cfi->debug_frame, eh_frame_destroy);
    g_free(cfi->copy);
}

void cfi_release(struct cfi *cfi)
{
    if (cfi)
        g_atomic_rc_box_release_full(cfi, clear);
}

/* One search, which may go through two tables. */
struct search {
    struct cfi *cfi;
    uint64_t address;
    bool has_met_damage;
};

static Dwarf_Frame *run_entry(struct search *search, const struct eh_entry *entry)
{
    struct cfi *cfi = search->cfi;
    struct recent_entry *recent = &cfi->recent[id_table_hash(entry->start, 0) % RECENT_ENTRIES];
    if (recent->program != entry->program.next) {
        cfi_entry_destroy(recent->entry);
        *recent = (struct recent_entry){entry->program.next, cfi_entry_create(entry, cfi->arch)};
    }
    Dwarf_Frame *row = recent->entry ? cfi_entry_row(recent->entry, search->address) : NULL;
    search->has_met_damage |= !row;
    return row;
}

static Dwarf_Frame *search_frame(struct search *search, const struct eh_frame *frame)
{
    const struct eh_entry *entry = eh_frame_find(frame, search->address);
    search->has_met_damage |= frame->unreadable > 0;
    return entry ? run_entry(search, entry) : NULL;
}

static Dwarf_Frame *search_index(struct search *search)
{
    uint64_t place = eh_index_search(&search->cfi->index, search->address);
    struct eh_common common;
    struct eh_entry entry;
    if (!place)
        return NULL;
    if (!eh_frame_read_entry(search->cfi->section, place, &common, &entry)) {
        search->has_met_damage = true;
        return NULL;
    }
    bool covers = entry.start <= search->address && search->address < entry.end;
    return covers ? run_entry(search, &entry) : NULL;
}

Dwarf_Frame *cfi_find_row(struct cfi *cfi, uint64_t address)
{
    struct search search = {cfi, .address = address};
    if (!cursor_left(&cfi->index.rows) && !cfi->eh_frame)
        cfi->eh_frame = eh_frame_parse(cfi->section);
    Dwarf_Frame *row = cfi->eh_frame ? search_frame(&search, cfi->eh_frame) : search_index(&search);
    if (!row && cfi->elf) {
        if (!cfi->debug_frame)
            cfi->debug_frame = eh_frame_parse(elf_debug_frame(cfi->elf));
        row = search_frame(&search, cfi->debug_frame);
    }
    cfi->has_met_damage |= !row && search.has_met_damage;
    return row;
}

bool cfi_claim_damage(struct cfi *cfi)
{
    if (!cfi || !cfi->has_met_damage || cfi->is_damage_claimed)
        return false;
    cfi->is_damage_claimed = true;
    return true;
}

enum whereabouts {
    UNDEFINED,
    UNCHANGED,
    AT_OFFSET,
    INTRICATE
};

static enum whereabouts locate_register(Dwarf_Frame *row, int number, int64_t *offset)
{
    Dwarf_Op storage[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, storage, &operations, &count) != 0)
        return INTRICATE;
    if (count == 0)
        return operations ? UNDEFINED : UNCHANGED;
    if (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return INTRICATE;
    *offset = count == 2 ? (int64_t)operations[1].number : 0;
    return AT_OFFSET;
}

static enum frame_rule_type compact(Dwarf_Frame *row, const struct arch *arch,
                                    struct frame_rule *rule)
{
    bool is_signal;
    int64_t offset = 0;
    int return_column = dwarf_frame_info(row, NULL, NULL, &is_signal);
    enum whereabouts return_address = locate_register(row, return_column, &offset);
    if (return_address == UNDEFINED)
        return RULE_ROOT;

    Dwarf_Op *cfa;
    size_t count;
    if (is_signal || return_address == INTRICATE || offset != (int32_t)offset ||
        dwarf_frame_cfa(row, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_COUNT || (int64_t)cfa->number2 != (int32_t)cfa->number2 ||
        locate_register(row, arch->stack_pointer, &(int64_t){0}) == AT_OFFSET)
        return RULE_EXPRESSION;
    rule->cfa_register = cfa->number;
    rule->cfa_offset = (int32_t)cfa->number2;
    rule->return_register = return_address == UNCHANGED ? return_column : NO_REGISTER;
    rule->return_offset = offset;

    /* Tables leave out the callee-saved registers that a function does not touch. */
    rule->preserved = arch->callee_saved;
    for (uint32_t left = arch->callee_saved; left; left &= left - 1) {
        int number = __builtin_ctz(left);
        enum whereabouts saved = locate_register(row, number, &offset);
        if (saved == INTRICATE || (saved == AT_OFFSET && !frame_rule_save(rule, number, offset)))
            return RULE_EXPRESSION;
    }
    return RULE_OFFSETS;
}

bool cfi_find_rule(struct cfi *cfi, uint64_t address, struct frame_rule *rule)
{
    Dwarf_Frame *row = cfi ? cfi_find_row(cfi, address) : NULL;
    if (!row)
        return false;
    *rule = (struct frame_rule){0};
    rule->type = compact(row, cfi->arch, rule);
    free(row);
    return true;
}
