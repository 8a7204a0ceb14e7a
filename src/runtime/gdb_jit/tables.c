/*
 * The process has a relocated .eh_frame too, but MCJIT's is not ready when it registers, and a
 * short-lived one is gone by the time that a sample needs it.
 */
#include "runtime/gdb_jit/tables.h"

#include "code/debug/debug_info.h"
#include "code/elf/parts.h"
#include "runtime/gdb_jit/relocation.h"

struct gdb_jit_tables {
    char *image;
    size_t size;
    Elf *elf;
    Dwarf *dwarf;
    struct debug_info *debug_info;
    struct cfi *cfi;
};

static bool lies_in_image(const struct gdb_jit_tables *tables, const GElf_Shdr *header)
{
    return header->sh_type != SHT_NOBITS && header->sh_offset <= tables->size &&
           header->sh_size <= tables->size - header->sh_offset;
}

/* A table that was not loaded must still be within reach of its code. */
static uint64_t address_of(const GElf_Shdr *header, uint64_t near)
{
    return header->sh_addr ?: near;
}

static void relocate(struct gdb_jit_tables *tables, Elf *original, uint64_t near)
{
    g_autoptr(GArray) relocations = gdb_jit_relocations_read(original);
    for (size_t i = 0; i < relocations->len; i++) {
        const struct gdb_jit_relocation *relocation =
            &g_array_index(relocations, struct gdb_jit_relocation, i);
        GElf_Shdr header;
        if (!relocation->is_plain || !relocation->is_defined ||
            !gelf_getshdr(elf_getscn(original, relocation->section), &header) ||
            !lies_in_image(tables, &header) || header.sh_flags & SHF_COMPRESSED)
            continue;
        uint64_t value = relocation->value + relocation->addend;
        if (relocation->is_relative)
            value -= address_of(&header, near) + relocation->offset;
        memcpy(tables->image + header.sh_offset + relocation->offset, &value, relocation->size);
    }
}

struct gdb_jit_tables *gdb_jit_tables_create(Elf *elf, const struct arch *arch, uint64_t near)
{
    struct gdb_jit_tables *tables = g_new0(struct gdb_jit_tables, 1);
    const char *image = elf_rawfile(elf, &tables->size);
    tables->image = g_memdup2(image, tables->size);
    relocate(tables, elf, near);
    tables->elf = elf_memory(tables->image, tables->size);

    GElf_Shdr header;
    if (elf_section_named(elf, ".eh_frame", &header) && header.sh_size &&
        lies_in_image(tables, &header))
        tables->cfi = cfi_from_eh_frame(tables->image + header.sh_offset, header.sh_size,
                                        address_of(&header, near), arch);
    else if (tables->elf)
        tables->cfi = cfi_from_elf(tables->elf, arch);
    tables->dwarf = dwarf_begin_elf(tables->elf, DWARF_C_READ, NULL);
    if (tables->dwarf)
        tables->debug_info = debug_info_create_from_dwarf(tables->dwarf);
    return tables;
}

void gdb_jit_tables_destroy(struct gdb_jit_tables *tables)
{
    if (!tables)
        return;
    cfi_release(tables->cfi);
    debug_info_destroy(tables->debug_info);
    dwarf_end(tables->dwarf);
    elf_end(tables->elf);
    g_free(tables->image);
    g_free(tables);
}

void gdb_jit_tables_describe(struct gdb_jit_tables *tables, struct code *code)
{
    code->cfi = cfi_retain(tables->cfi);
    /* Describing would also change the function, which is fixed since it was published. */
    AUTO(code) twin = code_create(code->kind, code->address, code->size);
    debug_info_describe(tables->debug_info, twin);
    code->sources = g_steal_pointer(&twin->sources);
}
