#include "code/go/module.h"

/* The words of a moduledata. */
enum {
    WORD = sizeof(uint64_t),
    NAMES = 1,
    TEXT = 22,
    FUNCTION_DATA_1_18 = 38,
    FUNCTION_DATA_1_20 = 40,
    FUNCTION_DATA_1_27 = 43,

    NAMES_OFFSET = 32, /* in the table's header */
};

/* A program that may be loaded anywhere can have its pointers in its relocations alone. */
static GHashTable *read_relocated(Elf *elf)
{
    GHashTable *pointers = g_hash_table_new(NULL, NULL);
    Elf_Scn *section =
        elf_section_named(elf, ".rela.dyn", NULL) ?: elf_section_named(elf, ".rela", NULL);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
        if (GELF_R_SYM(relocation.r_info) == 0)
            g_hash_table_insert(pointers, (void *)relocation.r_offset, (void *)relocation.r_addend);
    return pointers;
}

static uint64_t read_word(struct cursor bytes, uint64_t address, size_t index,
                          GHashTable *relocated)
{
    cursor_bytes(&bytes, index * WORD);
    return cursor_u64(&bytes)
               ?: (uint64_t)g_hash_table_lookup(relocated, (void *)(address + index * WORD));
}

/* It starts with the address of the table, and then that of the names in the table. */
static bool search_section(Elf *elf, const char *name, GHashTable *relocated,
                           struct go_module *module)
{
    const uint64_t longest_header = 256;
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(elf, name, &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    struct cursor rest = data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
    for (uint64_t at = data ? header.sh_addr : 0; cursor_left(&rest);
         at += WORD, cursor_u64(&rest)) {
        uint64_t table = read_word(rest, at, 0, relocated);
        uint64_t distance = table ? read_word(rest, at, NAMES, relocated) - table : 0;
        if (distance < NAMES_OFFSET || distance > longest_header)
            continue;
        *module = (struct go_module){at, elf_loaded_from(elf, table),
                                     .text = read_word(rest, at, TEXT, relocated)};
        struct cursor start = module->table;
        bool has_magic = cursor_u32(&start) >> 4 == UINT32_MAX >> 4;
        cursor_bytes(&start, NAMES_OFFSET - sizeof(uint32_t));
        if (has_magic && cursor_u64(&start) == distance && module->text)
            return true;
    }
    return false;
}

static struct cursor find_function_data(Elf *elf, const struct go_module *module,
                                        GHashTable *relocated)
{
    struct cursor bytes = elf_loaded_from(elf, module->address);
    bool is_1_18 = *module->table.next == 0xf0;
    size_t index = is_1_18 ? FUNCTION_DATA_1_18 : FUNCTION_DATA_1_20;
    /* From 1.27 on the lengths of two tables of types come before it. */
    if (!is_1_18 && read_word(bytes, module->address, index - 2, relocated) <
                        read_word(bytes, module->address, index - 3, relocated))
        index = FUNCTION_DATA_1_27;
    return elf_loaded_from(elf, read_word(bytes, module->address, index, relocated));
}

bool go_module_find(Elf *elf, struct go_module *module)
{
    if (!elf_section_named(elf, ".noptrdata", NULL))
        return false;
    g_autoptr(GHashTable) relocated = read_relocated(elf);
    if (!search_section(elf, ".go.module", relocated, module) &&
        !search_section(elf, ".noptrdata", relocated, module))
        return false;
    module->function_data = find_function_data(elf, module, relocated);
    return true;
}
