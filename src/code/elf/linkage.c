#include "code/elf/linkage.h"

#include "code/elf/parts.h"
#include "code/symbols.h"

static void add_symbol(GArray *symbols, GStringChunk *names, struct symbol symbol,
                       const char *suffix)
{
    g_autofree char *name = g_strconcat(symbol.name, suffix, NULL);
    symbol.name = g_string_chunk_insert(names, name);
    g_array_append_val(symbols, symbol);
}

/* Collects the relocations of a section that fill a slot of the offset table with a symbol. */
static void find_slots(Elf *elf, const char *section_name, GArray *slots)
{
    GElf_Shdr header, table_header, got = {0}, plt_got = {0};
    Elf_Data *relocations = elf_getdata(elf_section_named(elf, section_name, &header), NULL);
    Elf_Data *table = elf_getdata(elf_section_named(elf, ".dynsym", &table_header), NULL);
    elf_section_named(elf, ".got", &got);
    elf_section_named(elf, ".got.plt", &plt_got);
    GElf_Rela relocation;
    for (int i = 0; table && gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        if (!GELF_R_SYM(relocation.r_info) ||
            (relocation.r_offset - got.sh_addr >= got.sh_size &&
             relocation.r_offset - plt_got.sh_addr >= plt_got.sh_size) ||
            !gelf_getsym(table, GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        struct symbol slot = {relocation.r_offset, sizeof(uint64_t),
                              elf_strptr(elf, table_header.sh_link, symbol.st_name),
                              .is_data = true};
        if (slot.name)
            g_array_append_val(slots, slot);
    }
}

/* What belongs to no one function, such as the call of the lazy binder, is named as perf does. */
static void add_to_section(GArray *symbols, struct symbol part)
{
    struct symbol *last =
        symbols->len ? &g_array_index(symbols, struct symbol, symbols->len - 1) : NULL;
    if (last && last->name == part.name && last->address + last->size == part.address)
        last->size += part.size;
    else
        g_array_append_val(symbols, part);
}

static void add_stubs(Elf *elf, const struct arch *arch, const char *section_name,
                      const GArray *slots, GArray *symbols, GStringChunk *names)
{
    GElf_Shdr header;
    Elf_Data *code = elf_getdata(elf_section_named(elf, section_name, &header), NULL);
    if (!code || !code->d_buf)
        return;
    size_t stride = header.sh_entsize == 8 ? 8 : 16;
    for (size_t at = 0; at + stride <= code->d_size; at += stride) {
        uint64_t address = header.sh_addr + at;
        uint64_t through = arch->plt_slot((uint8_t *)code->d_buf + at, stride, address);
        const struct symbol *above, *slot = symbols_around(slots, through, &above);
        if (slot && slot->address == through)
            add_symbol(symbols, names, (struct symbol){address, stride, .name = slot->name},
                       "@plt");
        else
            add_to_section(symbols, (struct symbol){address, stride, .name = section_name});
    }
}

void elf_linkage_add_symbols(Elf *elf, const struct arch *arch, GArray *symbols,
                             GStringChunk *names)
{
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(struct symbol));
    find_slots(elf, ".rela.plt", slots);
    find_slots(elf, ".rela.dyn", slots);
    symbols_sort(slots);

    const char *stub_sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < G_N_ELEMENTS(stub_sections); i++)
        add_stubs(elf, arch, stub_sections[i], slots, symbols, names);
    for (size_t i = 0; i < slots->len; i++)
        add_symbol(symbols, names, g_array_index(slots, struct symbol, i), "@got");
}
