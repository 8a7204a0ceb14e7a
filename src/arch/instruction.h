/* One machine instruction, in terms that hold on every architecture. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where control goes next. A branch, jump or call without an OPERAND_TARGET is indirect. */
enum instruction_flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* to its target, or on to the next instruction */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_TRAP, /* it does not go on: int3, ud2, hlt */
};

enum instruction_flag {
    INSTRUCTION_NOP = 1 << 0,
    INSTRUCTION_LANDING = 1 << 1,     /* indirect branches must land on it: endbr64 */
    INSTRUCTION_SYSTEM_CALL = 1 << 2, /* its flow is FLOW_NEXT */
    /* Valid, but no compiler emits it for a program: a sign that the bytes are data. */
    INSTRUCTION_UNLIKELY = 1 << 3,
    INSTRUCTION_READS_MEMORY = 1 << 4,
    INSTRUCTION_WRITES_MEMORY = 1 << 5,
    INSTRUCTION_READS_FLAGS = 1 << 6, /* the arithmetic ones */
    INSTRUCTION_CHANGES_FLAGS = 1 << 7,
    INSTRUCTION_KILLS_FLAGS = 1 << 8, /* none of them keeps its earlier value */
    /* Between these two, any other access to memory may make the store fail for ever. */
    INSTRUCTION_BEGINS_EXCLUSIVE = 1 << 9,
    INSTRUCTION_ENDS_EXCLUSIVE = 1 << 10,
};

enum operand_kind {
    OPERAND_TARGET,       /* where a direct branch, jump or call goes */
    OPERAND_MEMORY,       /* a fixed address that is read or written */
    OPERAND_ADDRESS,      /* a fixed address that is only computed: lea, adr */
    OPERAND_IMMEDIATE,    /* a constant, which may be an address */
    OPERAND_DISPLACEMENT, /* added to a register; it may be the address of a table */
    OPERAND_PAGE,         /* of adrp; the whole address is a second operand, if we can tell it */
};

/* A number in an instruction. */
struct instruction_operand {
    uint64_t value; /* sign-extended if the machine does so; if pc-relative, the address meant */
    enum operand_kind kind;
    bool is_relative;    /* the encoding depends on the address of the instruction */
    uint8_t offset;      /* the bytes that hold it; where fields are not whole bytes, ... */
    uint8_t size;        /* ... the whole instruction */
    uint8_t access_size; /* of OPERAND_MEMORY: how many bytes; 0 if not known or above 255 */
    bool is_float;       /* of OPERAND_MEMORY: those bytes are one floating-point number */
    bool is_joint;       /* later instructions supply part of it: add after adrp, movk after movz */
};

enum {
    INSTRUCTION_MAX_LENGTH = 15,
    INSTRUCTION_MAX_OPERANDS = 3,
};

struct instruction {
    uint64_t address;
    uint8_t length;
    uint8_t operand_count;
    uint16_t flags;
    enum instruction_flow flow;
    struct instruction_operand operands[INSTRUCTION_MAX_OPERANDS];
};

/* How the text of an instruction starts if `format` does not know it. */
#define INSTRUCTION_AS_NUMBER ".inst "

struct instruction_set {
    uint8_t alignment;   /* every instruction starts at a multiple of this */
    const char *comment; /* what starts a comment in its assembly text */

    /* Decodes the instruction at the start of `bytes`. False if they hold none, or only a part. */
    bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction);

    /*
     * NULL, or a quick way over instructions that hold no address outside `bytes`. From the one at
     * `offset`, returns the offset of the first that may, or `size`.
     */
    size_t (*skip_local)(const uint8_t *bytes, size_t size, size_t offset);

    /*
     * Appends the text of an instruction that `decode` made from `bytes`. `names` is NULL, or has
     * an entry for each operand: NULL, or a symbol to write in the place of its value.
     */
    void (*format)(const struct instruction *instruction, const uint8_t *bytes,
                   const char *const *names, GString *text);

    /*
     * NULL, or a slow way to the text of such instructions, for many at once. The keys are their
     * encodings, as numbers. It gives each that it can a value from g_malloc.
     */
    void (*format_rare)(GHashTable *texts);
};

extern const struct instruction_set x86_64_instruction_set, aarch64_instruction_set;

/* The first operand of that kind, or NULL. */
static inline const struct instruction_operand *
instruction_operand(const struct instruction *instruction, enum operand_kind kind)
{
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == kind)
            return &instruction->operands[i];
    return NULL;
}

/* The operand whose encoding depends on where the instruction is, or NULL. */
static inline const struct instruction_operand *
instruction_relative_operand(const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].is_relative)
            return &instruction->operands[i];
    return NULL;
}

/* Whether the next instruction can run after this one, if a call is taken to return. */
static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
           instruction->flow == FLOW_CALL;
}
