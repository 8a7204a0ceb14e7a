/* Assembly text after GNU as has read it: bytes, the statements that made them, and their links. */
#pragma once

#include "arch/editing.h"
#include "base/auto.h"

/* A field that awaits an address. */
struct link {
    uint32_t offset;
    const struct link_field *field;
    const char *symbol; /* NULL: the start of the program; "": zero */
    int64_t addend;
};

enum statement_kind {
    STATEMENT_LABEL, /* one that `dump` names by its offset, or the end; it has no size */
    STATEMENT_INSTRUCTION,
    STATEMENT_DATA,
};

struct statement {
    enum statement_kind kind;
    uint32_t offset, size;
    uint32_t line;    /* from 1 */
    const char *text; /* of a label, its name; else the line, without labels and comments */
    uint32_t first_link, link_count;
    struct instruction instruction; /* as it is before linking, with its offset as its address */
    bool refers_inside;
    int64_t referent; /* if so, the offset that it means */
    /* Of .p2align and its kin, which are one instruction of any size; else 0. */
    uint32_t boundary, most_padding;
};

struct assembled {
    const struct arch *arch;
    GByteArray *bytes;
    GArray *statements; /* by ascending offset; the last is a label at the end */
    GArray *links;      /* likewise */
    GStringChunk *strings;
};

/* An error starts with `name` and the line. Without a name, a line that is wrong gives no bytes. */
struct assembled *assembled_create(const struct arch *arch, const char *text, const char *name,
                                   GError **error);
void assembled_destroy(struct assembled *program);

static inline const struct statement *assembled_statement(const struct assembled *program,
                                                          size_t index)
{
    return &g_array_index(program->statements, struct statement, index);
}

static inline const struct link *assembled_link(const struct assembled *program, size_t index)
{
    return &g_array_index(program->links, struct link, index);
}

static inline const uint8_t *assembled_bytes(const struct assembled *program,
                                             const struct statement *statement)
{
    return program->bytes->data + statement->offset;
}

/* The index of the instruction or data that holds an offset; past the bytes, of the last label. */
uint32_t assembled_statement_at(const struct assembled *program, uint64_t offset);

DEFINE_AUTO(assembled, assembled_destroy)
