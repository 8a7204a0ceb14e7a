#include "runtime/node/program.h"

#include <string.h>

#include "base/files/file.h"
#include "code/elf/image.h"
#include "code/elf/parts.h"

#define LIBRARY "libnode.so."

enum {
    LIBRARY_OF_22 = 127,
    V8_OF_22 = 12,
};

/* The N of the libnode.so.N that the program needs, or 0. */
static unsigned library_version(const struct elf_image *program)
{
    Elf_Scn *section = elf_section_named(program->elf, ".dynstr", NULL);
    const Elf_Data *names = section ? elf_getdata(section, NULL) : NULL;
    if (!names || !names->d_buf)
        return 0;
    const char *end = (const char *)names->d_buf + names->d_size;
    const char *found = memmem(names->d_buf, names->d_size, LIBRARY, strlen(LIBRARY));
    return found && !end[-1] ? g_ascii_strtoull(found + strlen(LIBRARY), NULL, 10) : 0;
}

/* The major version of the V8 in a program that has Node linked into it, or 0. */
static unsigned engine_version(struct elf_image *program)
{
    uint64_t address;
    uint32_t major = 0;
    if (elf_image_find_symbol(program, "_ZN4node5StartEiPPc", true, &address) &&
        elf_image_find_symbol(program, "_ZN2v88internal7Version6major_E", true, &address))
        elf_image_read(program, address, &major, sizeof major);
    return major;
}

enum node_program node_program_at(const char *path)
{
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    /* A program of another name that embeds Node has arguments of its own. */
    if (!real || !g_regex_match_simple("/node(js)?-?[0-9.]*$", real, 0, 0) ||
        access(real, X_OK) < 0)
        return NOT_NODE;
    AUTO(elf_image) program = elf_image_open(file_open_regular(real), real);
    if (!program)
        return NOT_NODE;
    unsigned library = library_version(program), engine = library ? 0 : engine_version(program);
    if (!library && !engine)
        return NOT_NODE;
    return library >= LIBRARY_OF_22 || engine >= V8_OF_22 ? NODE_FROM_22 : NODE_BEFORE_22;
}
