/* A function's name goes to its copy, so that breakpoints and profiles find the code that runs. */
#include "cover/instrument/output.h"

#define ENTRY_SUFFIX ".entry"

uint32_t output_add_string(GByteArray *strings, const char *text, const char *suffix)
{
    uint32_t start = strings->len;
    g_byte_array_append(strings, (const uint8_t *)text, strlen(text));
    g_byte_array_append(strings, (const uint8_t *)suffix, strlen(suffix) + 1);
    return start;
}

static void add(struct output_symbols *symbols, Elf64_Sym symbol, const char *name,
                const char *suffix)
{
    symbol.st_name = output_add_string(symbols->strings, name, suffix);
    g_byte_array_append(symbols->table, (const uint8_t *)&symbol, sizeof symbol);
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        symbols->local_count = symbols->table->len / sizeof symbol;
}

static void add_copies(struct output_symbols *symbols, const struct output_parts *parts,
                       uint16_t section)
{
    const struct copy *copy = parts->copy;
    Elf64_Sym symbol = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC), .st_shndx = section};
    for (uint32_t i = 0; i < copy->program->functions->len; i++) {
        const struct function *function = program_function(copy->program, i);
        const enum function_label bounds[] = {LABEL_START, LABEL_ENTRY, LABEL_END};
        for (size_t part = 0; !function->skipped && part < 2; part++) {
            symbol.st_value =
                assembly_address(copy->assembly, copy_label(copy, function, bounds[part]));
            symbol.st_size =
                assembly_address(copy->assembly, copy_label(copy, function, bounds[part + 1])) -
                symbol.st_value;
            if (symbol.st_size)
                add(symbols, symbol, parts->names[i], part == 0 ? ENTRY_SUFFIX : "");
        }
    }
}

static void add_originals(struct output_symbols *symbols, const struct program *program)
{
    const struct binary *binary = program->binary;
    const Elf64_Shdr *section =
        binary_section(binary, ".symtab") ?: binary_section(binary, ".dynsym");
    if (!section)
        return;
    struct cursor table = binary_content(binary, section);
    for (Elf64_Sym symbol; cursor_copy(&table, &symbol, sizeof symbol);) {
        const struct function *function = program_function_at(program, symbol.st_value);
        bool has_moved =
            function && !function->skipped && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
        if (symbol.st_name)
            add(symbols, symbol, binary_linked_string(binary, section, symbol.st_name),
                has_moved ? ENTRY_SUFFIX : "");
    }
}

void output_symbols_make(struct output_symbols *symbols, const struct output_parts *parts,
                         uint16_t section)
{
    *symbols = (struct output_symbols){g_byte_array_new(), g_byte_array_new(), 0};
    add(symbols, (Elf64_Sym){0}, "", "");
    add_copies(symbols, parts, section);
    add_originals(symbols, parts->copy->program);
}

void output_symbols_clear(struct output_symbols *symbols)
{
    g_byte_array_unref(symbols->table);
    g_byte_array_unref(symbols->strings);
}
