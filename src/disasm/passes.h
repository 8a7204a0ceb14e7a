/* The steps of disasm_create(), in their order. */
#pragma once

#include "disasm/disasm.h"

/* Fills `items`, without labels, blocks or targets. */
void disasm_find_items(struct disasm *disasm, const struct disasm_input *input);
/* Fills `blocks` and `successors`, given the items' labels and targets. */
void disasm_find_blocks(struct disasm *disasm);
void disasm_find_loops(struct disasm *disasm);

/* Whether the operand stands for a place in the function. */
bool disasm_refers_inside(const struct disasm *disasm, const struct instruction_operand *operand);
