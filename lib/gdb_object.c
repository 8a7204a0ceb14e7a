/* An ELF object for one function. Its .text has no content, only the address of the code. */
#include <elf.h>

#include "entry.h"
#include "gdb.h"
#include "machine.h"

/* Those from DEBUG_ABBREVIATIONS on are left out when there are no lines. */
enum {
    NO_SECTION,
    TEXT,
    SECTION_NAMES,
    SYMBOL_NAMES,
    SYMBOLS,
    EH_FRAME,
    DEBUG_ABBREVIATIONS,
    DEBUG_INFO,
    DEBUG_LINES,
    SECTION_COUNT,
};

static void write_section_names(struct buffer *out, const struct jitscope_entry *entry);

static void write_symbol_names(struct buffer *out, const struct jitscope_entry *entry)
{
    buffer_put_byte(out, 0);
    buffer_put_string(out, entry_section(entry, JITSCOPE_SECTION_NAME, NULL));
}

static void write_symbols(struct buffer *out, const struct jitscope_entry *entry)
{
    Elf64_Sym symbols[2] = {[1] = {.st_name = 1,
                                   .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                   .st_shndx = TEXT,
                                   .st_size = entry->code_size}};
    buffer_put(out, symbols, sizeof symbols);
}

static void write_eh_frame(struct buffer *out, const struct jitscope_entry *entry)
{
    size_t size;
    const void *eh_frame = entry_section(entry, JITSCOPE_SECTION_EH_FRAME, &size);
    if (eh_frame)
        buffer_put(out, eh_frame, size);
}

static const struct {
    const char *name;
    uint32_t type;
    void (*write)(struct buffer *out, const struct jitscope_entry *entry);
} plan[SECTION_COUNT] = {
    [NO_SECTION] = {"", SHT_NULL, NULL},
    [TEXT] = {".text", SHT_NOBITS, NULL},
    [SECTION_NAMES] = {".shstrtab", SHT_STRTAB, write_section_names},
    [SYMBOL_NAMES] = {".strtab", SHT_STRTAB, write_symbol_names},
    [SYMBOLS] = {".symtab", SHT_SYMTAB, write_symbols},
    [EH_FRAME] = {".eh_frame", SHT_PROGBITS, write_eh_frame},
    [DEBUG_ABBREVIATIONS] = {".debug_abbrev", SHT_PROGBITS, gdb_write_abbreviations},
    [DEBUG_INFO] = {".debug_info", SHT_PROGBITS, gdb_write_debug_info},
    [DEBUG_LINES] = {".debug_line", SHT_PROGBITS, gdb_write_lines},
};

static void write_section_names(struct buffer *out, const struct jitscope_entry *entry)
{
    (void)entry;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        buffer_put_string(out, plan[i].name);
}

static void write_sections(struct buffer *out, const struct jitscope_entry *entry,
                           Elf64_Shdr sections[static SECTION_COUNT], size_t count)
{
    for (size_t i = TEXT; i < count; i++) {
        size_t start = out->size;
        if (plan[i].write)
            plan[i].write(out, entry);
        sections[i] =
            (Elf64_Shdr){.sh_name = sections[i - 1].sh_name + strlen(plan[i - 1].name) + 1,
                         .sh_type = plan[i].type,
                         .sh_offset = start,
                         .sh_size = out->size - start,
                         .sh_addralign = 1};
        buffer_align(out);
    }
    sections[TEXT].sh_flags = SHF_ALLOC | SHF_EXECINSTR;
    sections[TEXT].sh_addr = entry->address;
    sections[TEXT].sh_size = entry->code_size;
    sections[SYMBOLS].sh_link = SYMBOL_NAMES;
    sections[SYMBOLS].sh_info = 1;
    sections[SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
    sections[EH_FRAME].sh_flags = SHF_ALLOC;
    sections[EH_FRAME].sh_addr = (uintptr_t)entry_eh_frame(entry);
}

void gdb_write_object(struct buffer *out, const struct jitscope_entry *entry)
{
    bool has_lines = entry_section(entry, JITSCOPE_SECTION_LINES, NULL);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = machine.elf_machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = has_lines ? SECTION_COUNT : DEBUG_ABBREVIATIONS,
        .e_shstrndx = SECTION_NAMES,
    };
    Elf64_Shdr sections[SECTION_COUNT] = {0};
    buffer_put(out, &header, sizeof header);
    write_sections(out, entry, sections, header.e_shnum);
    header.e_shoff = out->size;
    buffer_put(out, sections, header.e_shnum * sizeof *sections);
    memcpy(out->bytes, &header, sizeof header);
}
