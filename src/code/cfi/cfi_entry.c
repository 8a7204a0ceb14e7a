#include "code/cfi/cfi_entry.h"

#include <dwarf.h>

#include "base/binary/bytes.h"
#include "base/binary/call_frame.h"

enum {
    MAX_PROGRAM_SIZE = 4 << 20,
    MAX_REGISTERS = 256,
    MAX_REMEMBERED = 1024 /* libdw copies the whole row for each */
};

struct cfi_entry {
    GByteArray *file;
    Elf *elf;
    Dwarf_CFI *table;
};

static bool is_program_sound(struct cursor program, const struct eh_common *common)
{
    for (size_t remembered = 0; cursor_left(&program);) {
        struct cfa_operation operation = cfa_read_operation(&program);
        remembered += operation.opcode == DW_CFA_remember_state;
        remembered -= operation.opcode == DW_CFA_restore_state && remembered > 0;
        if (operation.column >= MAX_REGISTERS || operation.source >= MAX_REGISTERS ||
            remembered > MAX_REMEMBERED ||
            (operation.opcode == DW_CFA_set_loc && common->address_encoding != DW_EH_PE_absptr))
            return false;
    }
    return !program.failed;
}

static void end_record(GByteArray *bytes, size_t start, struct cursor program)
{
    g_byte_array_append(bytes, program.next, cursor_left(&program));
    uint32_t length = bytes->len - start - sizeof length;
    memcpy(bytes->data + start, &length, sizeof length);
}

/* With absolute addresses, and nothing of exceptions. */
static void put_table(GByteArray *bytes, const struct eh_entry *entry)
{
    const struct eh_common *common = entry->common;
    const char *letters = strchr(common->marks, 'S') ? "zS" : "z";
    size_t common_start = bytes->len;
    eh_common_put_head(bytes, common, letters);
    bytes_put_uleb(bytes, 0);
    end_record(bytes, common_start, common->program);

    size_t entry_start = bytes->len;
    bytes_put_unsigned(bytes, 0, 4);
    bytes_put_unsigned(bytes, bytes->len - common_start, 4);
    bytes_put_unsigned(bytes, entry->start, 8);
    bytes_put_unsigned(bytes, entry->end - entry->start, 8);
    bytes_put_uleb(bytes, 0);
    end_record(bytes, entry_start, entry->program);
}

/* libdw reads unwind tables only out of ELF files, so this is the least that makes one. */
struct wrapper {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
};

static GByteArray *wrap(const struct eh_entry *entry, const struct arch *arch)
{
    GByteArray *file = g_byte_array_set_size(g_byte_array_new(), sizeof(struct wrapper));
    put_table(file, entry);
    *(struct wrapper *)file->data = (struct wrapper){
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
                        .sh_size = G_SIZEOF_MEMBER(struct wrapper, names)},
        .sections[2] = {.sh_name = 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_offset = sizeof(struct wrapper),
                        .sh_size = file->len - sizeof(struct wrapper)},
        .names = "\0.eh_frame",
    };
    return file;
}

struct cfi_entry *cfi_entry_create(const struct eh_entry *entry, const struct arch *arch)
{
    const struct eh_common *common = entry->common;
    if (common->return_column >= MAX_REGISTERS ||
        cursor_left(&common->program) + cursor_left(&entry->program) > MAX_PROGRAM_SIZE ||
        !is_program_sound(common->program, common) || !is_program_sound(entry->program, common))
        return NULL;
    struct cfi_entry *copy = g_new(struct cfi_entry, 1);
    copy->file = wrap(entry, arch);
    elf_version(EV_CURRENT);
    copy->elf = elf_memory((char *)copy->file->data, copy->file->len);
    copy->table = dwarf_getcfi_elf(copy->elf);
    return copy;
}

void cfi_entry_destroy(struct cfi_entry *entry)
{
    if (!entry)
        return;
    dwarf_cfi_end(entry->table);
    elf_end(entry->elf);
    g_byte_array_unref(entry->file);
    g_free(entry);
}

Dwarf_Frame *cfi_entry_row(struct cfi_entry *entry, uint64_t address)
{
    Dwarf_Frame *row;
    return dwarf_cfi_addrframe(entry->table, address, &row) == 0 ? row : NULL;
}
