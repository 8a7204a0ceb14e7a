/* Names for the addresses in a function, so that its text is the same in every run. */
#pragma once

#include "runtime/pins.h"
#include "view/listing/listing.h"

struct operand_symbol {
    const char *name; /* one that GNU as takes */
    uint64_t value;
};

struct operand_names {
    const struct disasm *disasm;
    const struct pins *pins;
    const struct listing *listing;
    struct listing_index *index;
    const struct target *target; /* NULL for a recording */

    /* Made by operand_names_init(). */
    GArray *symbols;   /* of struct operand_symbol, in the order of their first use */
    bool *is_labelled; /* by item; the runtime's entries are from the start */
    GHashTable *by_value, *by_name;
    GStringChunk *strings;
};

void operand_names_init(struct operand_names *names);
void operand_names_clear(struct operand_names *names);

/* A label or a symbol; NULL if the operand is only a number. */
const char *operand_name(struct operand_names *names, const struct disasm_item *item,
                         const struct instruction_operand *operand);

/* For an address in the function: ".L2c", or ".L2c+0x1". */
const char *operand_place(struct operand_names *names, uint64_t address);

uint64_t operand_symbol_value(const struct operand_names *names, const char *name);

/* The listing's line that holds an offset. */
const struct listing_line *operand_line_at(const struct listing *listing, uint32_t offset);
