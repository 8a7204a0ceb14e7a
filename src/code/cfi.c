#include "code/cfi.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "code/eh_frame.h"
#include "code/elf_parts.h"

struct cfi {
    const struct arch *arch;
    Dwarf_CFI *eh_frame;
    Elf *elf;
    void *wrapper; /* the memory of `elf`, if we made it */
    bool looked_for_debug_frame;
    Dwarf *dwarf;
};

struct cfi *cfi_from_elf(Elf *elf, const struct arch *arch)
{
    struct cfi *cfi = g_atomic_rc_box_new(struct cfi);
    *cfi = (struct cfi){.arch = arch, .eh_frame = dwarf_getcfi_elf(elf), .elf = elf};
    return cfi;
}

/* libdw reads unwind tables only out of ELF files, so this is the least that makes one. */
struct wrapper {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    uint8_t eh_frame[];
};

struct cfi *cfi_from_eh_frame(const void *bytes, size_t size, uint64_t address,
                              const struct arch *arch)
{
    if (size == 0 || !eh_frame_is_sound(bytes, size, address))
        return NULL;
    struct wrapper *wrapper = g_malloc(sizeof *wrapper + size);
    *wrapper = (struct wrapper){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_machine = arch->elf_machine,
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct wrapper, sections),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .sections[1] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct wrapper, names),
                        .sh_size = sizeof wrapper->names},
        .sections[2] = {.sh_name = 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_addr = address,
                        .sh_offset = offsetof(struct wrapper, eh_frame),
                        .sh_size = size},
        .names = "\0.eh_frame",
    };
    memcpy(wrapper->eh_frame, bytes, size);
    elf_version(EV_CURRENT);
    struct cfi *cfi = cfi_from_elf(elf_memory((char *)wrapper, sizeof *wrapper + size), arch);
    cfi->wrapper = wrapper;
    cfi->looked_for_debug_frame = true;
    return cfi;
}

struct cfi *cfi_retain(struct cfi *cfi)
{
    return cfi ? g_atomic_rc_box_acquire(cfi) : NULL;
}

static void clear(void *pointer)
{
    struct cfi *cfi = pointer;
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    if (cfi->wrapper)
        elf_end(cfi->elf);
    g_free(cfi->wrapper);
}

void cfi_release(struct cfi *cfi)
{
    if (cfi)
        g_atomic_rc_box_release_full(cfi, clear);
}

Dwarf_Frame *cfi_find_row(struct cfi *cfi, uint64_t address)
{
    Dwarf_Frame *row;
    if (cfi->eh_frame && dwarf_cfi_addrframe(cfi->eh_frame, address, &row) == 0)
        return row;
    /* Opening the DWARF reads all of it, so first see that it has what we want. */
    if (!cfi->looked_for_debug_frame && (elf_section_named(cfi->elf, ".debug_frame", NULL) ||
                                         elf_section_named(cfi->elf, ".zdebug_frame", NULL)))
        cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
    cfi->looked_for_debug_frame = true;
    Dwarf_CFI *debug_frame = cfi->dwarf ? dwarf_getcfi(cfi->dwarf) : NULL;
    return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &row) == 0 ? row : NULL;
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
