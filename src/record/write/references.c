#include "record/write/references.h"

#include <gelf.h>
#include <string.h>

#include "code/elf/names.h"
#include "disasm/disasm.h"

enum {
    SHORTEST_STRING = 2,
    LONGEST_STRING = 48,
};

static const GElf_Phdr *segment_at(const struct elf_image *file, uint64_t address)
{
    for (size_t i = 0; i < file->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(file->loads, GElf_Phdr, i);
        if (address - load->p_vaddr < load->p_memsz)
            return load;
    }
    return NULL;
}

static char *read_float(const struct elf_image *file, uint64_t address, size_t size)
{
    uint64_t bits = 0;
    if (size > sizeof bits || elf_image_read(file, address, &bits, size) != size)
        return NULL;
    return disasm_float_text(bits, size);
}

static char *read_string(const struct elf_image *file, uint64_t address)
{
    char text[LONGEST_STRING + 1] = {0};
    elf_image_read(file, address, text, LONGEST_STRING);
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isprint(text[i]) && text[i] != '\n' && text[i] != '\t')
            return NULL;
    if (length < SHORTEST_STRING)
        return NULL;
    g_autofree char *escaped = g_strescape(text, NULL);
    return g_strdup_printf("\"%s%s\"", escaped, length == LONGEST_STRING ? "…" : "");
}

/* Only what the program cannot have changed is read from the file. */
static char *describe_in_file(struct elf_image *file, uint64_t address,
                              const struct instruction_operand *operand)
{
    const GElf_Phdr *segment = segment_at(file, address);
    char *name = segment ? elf_names_describe(file, address) : NULL;
    if (name || !segment || segment->p_flags & PF_W || operand->kind == OPERAND_TARGET)
        return name;
    if (operand->kind == OPERAND_MEMORY)
        return operand->is_float ? read_float(file, address, operand->access_size) : NULL;
    return read_string(file, address);
}

/* We know only the executable mappings, and a file's data lies beside its code. */
static char *describe_in_process(const struct range_map *mappings,
                                 const struct instruction_operand *operand)
{
    for (const struct range *range = range_map_next(mappings, 0); range;
         range = range_map_next(mappings, range->end)) {
        const struct mapping *mapping = range->value;
        if (!mapping->elf)
            continue;
        uint64_t address = operand->value - mapping->bias;
        const GElf_Phdr *segment = segment_at(mapping->elf, address);
        /* V8 maps a part of its own code a second time, with nothing around it. */
        bool is_mapped = segment && (!(segment->p_flags & PF_X) ||
                                     operand->value - range->start < range->end - range->start);
        char *name = is_mapped ? describe_in_file(mapping->elf, address, operand) : NULL;
        if (name)
            return name;
    }
    return NULL;
}

static char *describe(const struct instruction_operand *operand, struct elf_image *file,
                      const struct shared_ranges *mappings)
{
    if (!file)
        return mappings ? describe_in_process(mappings->map, operand) : NULL;
    /* A constant in a file's code is far more often a number than a place in that file. */
    bool is_address = operand->is_relative || operand->kind == OPERAND_MEMORY;
    return is_address ? describe_in_file(file, operand->value, operand) : NULL;
}

GArray *references_find(const struct code *code, struct elf_image *file,
                        const struct shared_ranges *mappings, GStringChunk *names)
{
    GArray *references = g_array_new(false, false, sizeof(struct profile_reference));
    const struct instruction_set *set = (file ? file->arch : arch_host())->instruction_set;
    size_t size = 0;
    const uint8_t *bytes = code->bytes ? g_bytes_get_data(code->bytes, &size) : NULL;
    AUTO_CLEAR(id_table) seen = {0};

    /* What a plain sweep misreads in data only adds names that nothing shows. */
    struct instruction instruction;
    for (size_t offset = 0; offset < size; offset += instruction.length) {
        offset = set->skip_local ? set->skip_local(bytes, size, offset) : offset;
        if (!set->decode(bytes + offset, size - offset, code->address + offset, &instruction))
            instruction = (struct instruction){.length = set->alignment};
        for (size_t i = 0; i < instruction.operand_count; i++) {
            const struct instruction_operand *operand = &instruction.operands[i];
            if (!disasm_may_be_address(operand) || operand->value - code->address < size ||
                (*id_table_slot(&seen, operand->value, 0))++)
                continue;
            g_autofree char *name = describe(operand, file, mappings);
            if (name)
                g_array_append_val(references,
                                   ((struct profile_reference){
                                       operand->value, g_string_chunk_insert_const(names, name)}));
        }
    }
    return references;
}
