/* Registers, and the compact rule that turns a function's registers into its caller's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_COUNT = 32,
    NO_REGISTER = 0xff
};

/* The general registers, by their DWARF numbers. */
struct registers {
    uint64_t pc;
    uint64_t value[REGISTER_COUNT];
    uint32_t known;   /* a bit for each */
    bool sp_is_loose; /* the true stack pointer may be higher */
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->value[number];
    return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

enum frame_rule_type {
    RULE_NONE,
    RULE_OFFSETS,    /* the fields below say it all */
    RULE_EXPRESSION, /* too intricate for them: ask the unwind table each time */
    RULE_CONTEXT,    /* a signal frame, with every register from the CFA up */
    RULE_ROOT,       /* there is no caller */
    RULE_SWITCH, /* the function may have switched stacks, and only its runtime knows the way back
                  */
};

enum {
    RULE_MAX_SAVED = 12
};

/* The CFA is the caller's stack pointer. Offsets of saved values are from it. */
struct frame_rule {
    uint8_t type;
    uint8_t cfa_register;
    uint8_t return_register; /* NO_REGISTER: the return address is at `return_offset` */
    uint8_t saved_count : 5;
    bool is_planted : 1; /* a root that no call has made, so the return address is its own start */
    bool assumes_tail_call : 1; /* it was traced to an indirect jump, which may be a switch */
    bool cfa_is_loose : 1; /* it may be too low: AArch64's frame pointer is anywhere in the frame */
    int32_t cfa_offset;
    int32_t return_offset;
    uint32_t preserved; /* registers that hold the caller's value unless they are listed below */
    uint8_t saved_register[RULE_MAX_SAVED];
    int16_t saved_offset[RULE_MAX_SAVED];
};

/* False if the rule has no room for it. */
static inline bool frame_rule_save(struct frame_rule *rule, unsigned number, int64_t offset)
{
    if (rule->saved_count == RULE_MAX_SAVED || offset < INT16_MIN || offset > INT16_MAX)
        return false;
    rule->saved_register[rule->saved_count] = number;
    rule->saved_offset[rule->saved_count++] = offset;
    return true;
}
