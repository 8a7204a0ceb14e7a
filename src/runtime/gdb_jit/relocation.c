#include "runtime/gdb_jit/relocation.h"

/* The types that unwind tables and DWARF use, and those of code whose field is not 4 bytes. */
static const struct relocation_type {
    uint16_t machine, type;
    uint8_t size;
    bool is_plain, is_relative;
} types[] = {
    {EM_X86_64, R_X86_64_64, 8, true, false},
    {EM_X86_64, R_X86_64_32, 4, true, false},
    {EM_X86_64, R_X86_64_32S, 4, true, false},
    {EM_X86_64, R_X86_64_PC64, 8, true, true},
    {EM_X86_64, R_X86_64_PC32, 4, true, true},
    {EM_X86_64, R_X86_64_GOT64, 8, false, false},
    {EM_X86_64, R_X86_64_GOTOFF64, 8, false, false},
    {EM_X86_64, R_X86_64_GOTPC64, 8, false, false},
    {EM_X86_64, R_X86_64_GOTPCREL64, 8, false, false},
    {EM_X86_64, R_X86_64_PLTOFF64, 8, false, false},
    {EM_AARCH64, R_AARCH64_ABS64, 8, true, false},
    {EM_AARCH64, R_AARCH64_ABS32, 4, true, false},
    {EM_AARCH64, R_AARCH64_PREL64, 8, true, true},
    {EM_AARCH64, R_AARCH64_PREL32, 4, true, true},
};

static struct relocation_type find_type(unsigned machine, unsigned type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i].machine == machine && types[i].type == type)
            return types[i];
    return (struct relocation_type){.size = 4};
}

static bool may_stay_zero(unsigned machine, unsigned type)
{
    return machine == EM_AARCH64 &&
           (type == R_AARCH64_MOVW_UABS_G0_NC || type == R_AARCH64_MOVW_UABS_G3 ||
            type == R_AARCH64_ADD_ABS_LO12_NC || type == R_AARCH64_LDST8_ABS_LO12_NC ||
            (type >= R_AARCH64_LDST16_ABS_LO12_NC && type <= R_AARCH64_LDST64_ABS_LO12_NC) ||
            type == R_AARCH64_LDST128_ABS_LO12_NC || type == R_AARCH64_LD64_GOT_LO12_NC);
}

uint64_t gdb_jit_symbol_address(const GElf_Sym *symbol, const GElf_Shdr *section)
{
    bool is_absolute = symbol->st_value - section->sh_addr < section->sh_size;
    return is_absolute ? symbol->st_value : section->sh_addr + symbol->st_value;
}

static void resolve(Elf *elf, const GElf_Shdr *table, const GElf_Sym *symbol,
                    struct gdb_jit_relocation *relocation)
{
    GElf_Shdr home;
    relocation->symbol = elf_strptr(elf, table->sh_link, symbol->st_name) ?: "";
    relocation->is_defined = symbol->st_shndx == SHN_ABS;
    relocation->value = symbol->st_value;
    if (symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
        gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home)) {
        relocation->is_defined = true;
        relocation->value = gdb_jit_symbol_address(symbol, &home);
    }
}

static void read_table(Elf *elf, unsigned machine, Elf_Scn *section, const GElf_Shdr *header,
                       GArray *relocations)
{
    GElf_Shdr changed, table;
    Elf_Scn *table_section = elf_getscn(elf, header->sh_link);
    if (!gelf_getshdr(elf_getscn(elf, header->sh_info), &changed) ||
        !gelf_getshdr(table_section, &table))
        return;
    Elf_Data *entries = elf_getdata(section, NULL), *symbols = elf_getdata(table_section, NULL);
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        struct relocation_type type = find_type(machine, GELF_R_TYPE(entry.r_info));
        if (GELF_R_TYPE(entry.r_info) == 0 || changed.sh_size < type.size ||
            entry.r_offset > changed.sh_size - type.size ||
            !gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol))
            continue;
        struct gdb_jit_relocation relocation = {
            .section = header->sh_info,
            .offset = entry.r_offset,
            .type = GELF_R_TYPE(entry.r_info),
            .size = type.size,
            .is_plain = type.is_plain,
            .is_relative = type.is_relative,
            .may_stay_zero = may_stay_zero(machine, GELF_R_TYPE(entry.r_info)),
            .addend = entry.r_addend,
        };
        resolve(elf, &table, &symbol, &relocation);
        g_array_append_val(relocations, relocation);
    }
}

GArray *gdb_jit_relocations_read(Elf *elf)
{
    GArray *relocations = g_array_new(false, false, sizeof(struct gdb_jit_relocation));
    GElf_Ehdr file;
    GElf_Shdr header;
    size_t bytes_left = 0; /* tables that overlap could hold far more than the file does */
    if (!gelf_getehdr(elf, &file) || !elf_rawfile(elf, &bytes_left))
        return relocations;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            header.sh_size <= bytes_left) {
            bytes_left -= header.sh_size;
            read_table(elf, file.e_machine, section, &header, relocations);
        }
    }
    return relocations;
}
