/*
 * The bytes of one function as instructions, data, basic blocks and loops.
 *
 * Control flow is followed from the entry, so data between instructions does not put decoding out
 * of step. What no known path reaches is taken for code if it decodes like code.
 */
#pragma once

#include "arch/instruction.h"
#include "base/auto.h"

/* In the place of an index. */
#define DISASM_NONE UINT32_MAX

struct disasm_range {
    uint32_t offset;
    uint32_t size;
};

struct disasm_input {
    const struct instruction_set *set;
    const uint8_t *bytes; /* must outlive the result */
    uint32_t size;
    uint64_t address;

    /* What the caller happens to know, in any order. Whatever lies outside is ignored. */
    const struct disasm_range *data;
    size_t data_count;
    const uint32_t *starts; /* offsets at which instructions start */
    size_t start_count;
};

enum disasm_kind {
    DISASM_INSTRUCTION,
    DISASM_BYTES,   /* data of no known shape */
    DISASM_NUMBER,  /* an integer of 2, 4 or 8 bytes that an instruction reads */
    DISASM_FLOAT,   /* likewise, of 4 or 8 bytes */
    DISASM_ADDRESS, /* an entry of a jump table: the address of its target */
    DISASM_OFFSET,  /* an entry of a jump table: the distance from `table` to its target */
};

/* Items are in order of address, and cover every byte once. */
struct disasm_item {
    enum disasm_kind kind;
    uint32_t offset;
    uint32_t size;
    uint32_t label;  /* from 1 up, if something in the function refers to the item; else 0 */
    uint32_t block;  /* DISASM_NONE for data */
    uint32_t target; /* the item that this jump, branch or table entry leads to, or DISASM_NONE */
    uint32_t table;  /* of a table entry: the offset of the table */
    struct instruction instruction;
};

/* A run of instructions that is entered at its start. A call does not end it. */
struct disasm_block {
    uint32_t first_item, item_count;
    uint32_t first_successor, successor_count; /* in `successors` */
    uint32_t loop;                             /* the innermost, or DISASM_NONE */
    bool has_unknown_successors; /* it ends in an indirect jump, whatever table was found */
};

/* A natural loop: its header dominates its blocks, which need not be next to each other. */
struct disasm_loop {
    uint32_t header; /* a block */
    uint32_t parent; /* a later loop, or DISASM_NONE */
    uint32_t depth;  /* 1 for an outermost loop */
};

struct disasm {
    const struct instruction_set *set;
    const uint8_t *bytes;
    uint32_t size;
    uint64_t address;
    GArray *items, *blocks, *loops;
    GArray *successors;     /* of uint32_t: blocks */
    GHashTable *rare_texts; /* as for format_rare(); filled when the first is needed */
};

#define DISASM_TABLE(row, table) \
    static inline struct disasm_##row *disasm_##row(const struct disasm *disasm, uint32_t index) \
    { \
        return &g_array_index(disasm->table, struct disasm_##row, index); \
    }
DISASM_TABLE(item, items)
DISASM_TABLE(block, blocks)
DISASM_TABLE(loop, loops)
#undef DISASM_TABLE

static inline uint32_t disasm_successor(const struct disasm *disasm,
                                        const struct disasm_block *block, uint32_t index)
{
    return g_array_index(disasm->successors, uint32_t, block->first_successor + index);
}

/* Any bytes give a result. */
struct disasm *disasm_create(const struct disasm_input *input);
void disasm_destroy(struct disasm *disasm);

/* The item that holds the address, or DISASM_NONE. */
uint32_t disasm_item_at(const struct disasm *disasm, uint64_t address);

/* Where an entry of a jump table leads. It must lie inside the bytes. */
uint64_t disasm_entry_target(const struct disasm *disasm, const struct disasm_item *entry);

/* Whether the operand is, or may be, an address. Small constants are not taken for one. */
bool disasm_may_be_address(const struct instruction_operand *operand);

/* Names an address outside the function, or returns NULL. */
struct disasm_symbols {
    const char *(*name)(const struct instruction_operand *operand, void *context);
    void *context;
};

/* Appends ".L" and the item's label. */
void disasm_append_label(const struct disasm_item *item, GString *text);

/* Appends an instruction or a data directive, with labels. `symbols` may be NULL. */
void disasm_append_text(const struct disasm *disasm, const struct disasm_item *item,
                        const struct disasm_symbols *symbols, GString *text);

/* The floating-point number in the low 4 or 8 bytes, in decimal. */
char *disasm_float_text(uint64_t bits, size_t size);

DEFINE_AUTO(disasm, disasm_destroy)
