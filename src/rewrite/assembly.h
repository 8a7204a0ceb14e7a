/*
 * New code, put together from moved instructions and inserted ones, for any architecture.
 *
 * Append to it, lay it out at an address, and emit it. Each branch gets the smallest form that
 * reaches. Every byte remembers the original address that it stands for, so that unwind rows,
 * exception tables and stopped threads can follow it.
 */
#pragma once

#include "arch/arch.h"
#include "arch/mover.h"
#include "base/auto.h"

/* A label plus an offset. With label 0, the offset is an address. */
struct referent {
    uint32_t label;
    uint64_t offset;
};

#define AT_LABEL(number) ((struct referent){.label = (number)})
#define AT_ADDRESS(address) ((struct referent){.offset = (address)})

struct assembly *assembly_create(const struct arch *arch);
void assembly_destroy(struct assembly *assembly);

/* Makes `count` labels with consecutive numbers, and returns the first, which is never 0. */
uint32_t assembly_labels(struct assembly *assembly, uint32_t count);
/* Puts a label at the present end of the code. */
void assembly_bind(struct assembly *assembly, uint32_t label);
/* Gives a label an address within near reach instead. This may wait until after the layout. */
void assembly_define(struct assembly *assembly, uint32_t label, uint64_t address);

/* Appends an instruction that goes on referring to what it did. `bytes` are its own. */
void assembly_move(struct assembly *assembly, const struct instruction *instruction,
                   const uint8_t *bytes);
/* The same, but one of its operands now means `referent`. */
void assembly_redirect(struct assembly *assembly, const struct instruction *instruction,
                       const uint8_t *bytes, const struct instruction_operand *operand,
                       struct referent referent);

/*
 * Code that is inserted from now on has the frame that the original has before the instruction at
 * `origin`, with the stack pointer lower by `stack_shift`. Moving an instruction sets the origin to
 * its end.
 */
void assembly_set_origin(struct assembly *assembly, uint64_t origin, uint16_t stack_shift);

/* Changes only the shift. */
void assembly_shift_stack(struct assembly *assembly, uint16_t stack_shift);

void assembly_insert(struct assembly *assembly, const void *bytes, size_t size);
void assembly_insert_referring(struct assembly *assembly, struct movable instruction,
                               struct referent referent);
void assembly_jump(struct assembly *assembly, struct referent target);
void assembly_call(struct assembly *assembly, struct referent target);
/* Pads to a power of two with instructions that do nothing, unless that takes more than `limit`. */
void assembly_align(struct assembly *assembly, uint8_t boundary, uint8_t limit);

/* Fixes every address, and returns the size. It may be called again for another address. */
uint64_t assembly_lay_out(struct assembly *assembly, uint64_t address);

/* The rest is for after the layout. */
uint64_t assembly_address(const struct assembly *assembly, uint32_t label);

/* Fails if something is out of reach, and then sets `*culprit`, if given, to its origin. */
bool assembly_emit(const struct assembly *assembly, uint8_t *code, uint64_t *culprit,
                   GError **error);

struct assembly_span {
    uint64_t address, origin;
    uint32_t size;
    uint16_t stack_shift;
    bool is_copy; /* its bytes match the original's one for one; else all stand for `origin` */
};

/* The code between two bound labels, as an ascending array of struct assembly_span. */
GArray *assembly_spans(const struct assembly *assembly, uint32_t start, uint32_t end);

DEFINE_AUTO(assembly, assembly_destroy)
