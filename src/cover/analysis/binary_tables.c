/* What a binary's sections, symbols and relocations say about its code. */
#include "cover/analysis/binary.h"

#include "base/error.h"

#define SECTION_RELR 19 /* SHT_RELR, which glibc names from 2.36 on */

static bool find_code(struct binary *binary)
{
    FOR_EACH_IN (binary->sections, Elf64_Shdr, section) {
        const char *name = binary_section_name(binary, section);
        struct cursor bytes = binary_at(binary, section->sh_addr);
        struct extent extent = {section->sh_addr, section->sh_addr + section->sh_size};
        if (section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_EXECINSTR &&
            section->sh_size > 0 && section->sh_size <= cursor_left(&bytes) &&
            !g_str_has_prefix(name, ".plt") && !g_str_equal(name, ".iplt"))
            g_array_append_val(binary->code, extent);
    }
    sort_by_address(binary->code);
    uint64_t reached = 0;
    FOR_EACH_IN (binary->code, struct extent, extent) {
        if (extent->start < reached)
            return false;
        reached = extent->end;
    }
    return reached > 0;
}

static void read_symbols(struct binary *binary, const Elf64_Shdr *section)
{
    struct cursor table = binary_content(binary, section);
    for (Elf64_Sym row; cursor_copy(&table, &row, sizeof row);) {
        int type = ELF64_ST_TYPE(row.st_info);
        struct binary_symbol symbol = {
            .address = row.st_value,
            .size = row.st_size,
            .name = binary_linked_string(binary, section, row.st_name),
            .is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
            .is_exported = section->sh_type == SHT_DYNSYM,
        };
        if (row.st_shndx != SHN_UNDEF && row.st_shndx != SHN_ABS && type != STT_TLS &&
            type != STT_SECTION && *symbol.name != '$' && binary_is_code(binary, symbol.address))
            g_array_append_val(binary->symbols, symbol);
    }
}

static void bind_to_symbol(const struct binary *binary, const Elf64_Shdr *relocations,
                           uint64_t index, struct binary_pointer *pointer)
{
    if (relocations->sh_link >= binary->sections->len)
        return;
    const Elf64_Shdr *section = &g_array_index(binary->sections, Elf64_Shdr, relocations->sh_link);
    struct cursor table = binary_content(binary, section);
    Elf64_Sym symbol = {0};
    cursor_bytes(&table, index * sizeof symbol);
    cursor_copy(&table, &symbol, sizeof symbol);
    bool is_here = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
    pointer->name = binary_linked_string(binary, section, symbol.st_name);
    pointer->value = is_here ? symbol.st_value + pointer->value : 0;
}

static void read_relocations(struct binary *binary, const Elf64_Shdr *section,
                             uint32_t relative_type)
{
    struct cursor table = binary_content(binary, section);
    for (Elf64_Rela row; cursor_copy(&table, &row, sizeof row);) {
        struct binary_pointer pointer = {row.r_offset, row.r_addend, NULL};
        if (ELF64_R_SYM(row.r_info))
            bind_to_symbol(binary, section, ELF64_R_SYM(row.r_info), &pointer);
        else if (ELF64_R_TYPE(row.r_info) != relative_type)
            pointer.value = 0;
        g_array_append_val(binary->pointers, pointer);
    }
}

static void add_pointer_in_place(struct binary *binary, uint64_t slot)
{
    struct cursor word = binary_at(binary, slot);
    struct binary_pointer pointer = {slot, cursor_u64(&word), NULL};
    if (!word.failed)
        g_array_append_val(binary->pointers, pointer);
}

/* An even word is an address, and an odd one has a bit for each of the next 63 words. */
static void read_packed_relocations(struct binary *binary, const Elf64_Shdr *section)
{
    struct cursor table = binary_content(binary, section);
    for (uint64_t word, next = 0; cursor_copy(&table, &word, sizeof word);) {
        if (word % 2 == 0) {
            add_pointer_in_place(binary, word);
            next = word + sizeof word;
            continue;
        }
        for (int bit = 1; bit < 64; bit++, next += sizeof word)
            if (word >> bit & 1)
                add_pointer_in_place(binary, next);
    }
}

static void read_roots(struct binary *binary, const Elf64_Shdr *section)
{
    struct cursor table = binary_content(binary, section);
    if (section->sh_type == SHT_DYNAMIC) {
        for (Elf64_Dyn row; cursor_copy(&table, &row, sizeof row);)
            if (row.d_tag == DT_INIT || row.d_tag == DT_FINI)
                g_array_append_val(binary->roots, row.d_un.d_ptr);
    } else if (section->sh_type == SHT_INIT_ARRAY || section->sh_type == SHT_FINI_ARRAY ||
               section->sh_type == SHT_PREINIT_ARRAY) {
        for (uint64_t word, slot = section->sh_addr; cursor_copy(&table, &word, sizeof word);
             slot += sizeof word) {
            const struct binary_pointer *pointer = binary_pointer_at(binary, slot);
            g_array_append_vals(binary->roots, pointer ? &pointer->value : &word, 1);
        }
    }
}

bool binary_read_tables(struct binary *binary, GError **error)
{
    binary->code = g_array_new(false, false, sizeof(struct extent));
    binary->pointers = g_array_new(false, false, sizeof(struct binary_pointer));
    binary->symbols = g_array_new(false, false, sizeof(struct binary_symbol));
    binary->roots = g_array_new(false, false, sizeof(uint64_t));
    if (!find_code(binary))
        return error_set(error, "it has no code that its sections describe; give a program or "
                                "library, not its debug file");
    FOR_EACH_IN (binary->sections, Elf64_Shdr, section) {
        if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)
            read_symbols(binary, section);
        else if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC)
            read_relocations(binary, section, binary->arch->relative_relocation);
        else if (section->sh_type == SECTION_RELR)
            read_packed_relocations(binary, section);
    }
    sort_by_address(binary->symbols);
    sort_by_address(binary->pointers);
    FOR_EACH_IN (binary->sections, Elf64_Shdr, section)
        read_roots(binary, section);
    g_array_append_val(binary->roots, binary->header.e_entry);
    sort_by_address(binary->roots);

    const Elf64_Shdr *frames = binary_section(binary, ".eh_frame") ?: &(Elf64_Shdr){0};
    struct cursor bytes = binary_content(binary, frames);
    binary->frames = eh_frame_parse((struct eh_section){bytes, .address = frames->sh_addr});
    if (binary->frames->unreadable)
        return error_set(error, "its unwind tables are damaged, or in a form that jitscope does "
                                "not know");
    return true;
}
