/* Encoding instructions for another address. rewrite/assembly.h is the convenient way to use it. */
#pragma once

#include "arch/instruction.h"

/* How far an encoding reaches. Its size depends on this alone, never on the addresses. */
enum reach {
    REACH_SHORT, /* the smallest form of a branch */
    REACH_NEAR,  /* enough for any one program or library */
    REACH_ANY,
};

enum {
    MOVER_MAX_SIZE = 40
};

/* An instruction, and the operand of it that is to be given a new value. */
struct movable {
    const uint8_t *bytes;
    uint8_t length;
    const struct instruction_operand *operand;
};

/* Code that lies at `address` and refers to `referent`. */
struct placement {
    uint64_t address, referent;
    enum reach reach;
};

/*
 * The functions that take a placement write at most MOVER_MAX_SIZE bytes and return how many, or 0
 * if no such form exists or it does not reach. The code keeps every register and flag, except those
 * that the ABI gives to a linker's veneers, which REACH_ANY may use.
 */
struct instruction_mover {
    size_t (*move)(struct movable instruction, struct placement placement, uint8_t *code);
    size_t (*jump)(struct placement placement, uint8_t *code);
    size_t (*call)(struct placement placement, uint8_t *code);

    /* Fills a whole number of instructions' room with ones that do nothing. */
    void (*fill)(uint8_t *code, size_t size);

    /* The instruction that raises SIGTRAP, and how far past it the pc then stands. */
    uint8_t trap[4];
    uint8_t trap_size, trap_advance;
};

extern const struct instruction_mover x86_64_mover, aarch64_mover;
