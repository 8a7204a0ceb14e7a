/*
 * A binary's code, as functions, instructions and blocks. It is built in this order:
 *
 *   program_discover.c     where the functions are, and their instructions
 *   program_links.c        who calls, jumps into or points at whom, and what therefore cannot move
 *   program_tables.c       where indirect jumps go; on some processors, program_cases.c
 *   program_diversions.c   the jumps from those places to the moved code
 *   program_blocks.c       blocks, and where the flags are free
 */
#pragma once

#include "cover/analysis/binary.h"
#include "cover/instrument/prober.h"

/* In the place of a block or function: somewhere that we do not follow. */
#define OUTSIDE UINT32_MAX

enum step_mark {
    STEP_LEADS = 1 << 0,        /* a jump comes here */
    STEP_IS_LANDING = 1 << 1,   /* a jump table, a pointer or the unwinder leads here */
    STEP_IS_CASE = 1 << 2,      /* one of the first two may, and then leads to its old address */
    STEP_FLAGS_LIVE = 1 << 3,   /* before it */
    STEP_IS_EXCLUSIVE = 1 << 4, /* it follows a load-exclusive, so no probe may come before it */
    STEP_READS_TABLE = 1 << 5,  /* for a jump; its copy reads the copy of the table */
};

/* An instruction, with the one operand that may be an address. */
struct step {
    uint64_t address;
    uint64_t value; /* 0: it has no such operand */
    uint32_t block;
    uint16_t flags;
    uint8_t length, flow, marks;
    uint8_t kind, is_relative, offset, size;
};

/*
 * One unwind entry's worth of code. A compiler may split a function in the source into several,
 * which jump into each other: they form a group, and move all together or not at all.
 */
struct function {
    uint64_t start, end;
    uint64_t room;                /* for a jump at its start, counting padding after it */
    const struct eh_entry *entry; /* may be NULL */
    const char *skipped;          /* static: why it stays as it is; NULL if it moves */
    uint32_t first_step, step_count;
    uint32_t first_block, block_count;
    uint32_t group; /* see program_group() */

    bool is_guessed; /* nothing but its instructions says where it starts and ends */
    bool is_head;    /* it is entered as functions are, with nothing on its stack */
    bool is_called, is_jumped_to, is_pointed_at;
    bool is_selected;
    bool forks;
    bool conflicts;      /* it uses what the probes keep for themselves */
    uint64_t stub, slot; /* through which the binary calls it by name; or 0 */

    /* Of the whole group, in the member that stands for it. */
    bool jumps_indirectly, has_lost_table, has_table;
    bool needs_diversions; /* a jump may go by a word that is not in the copy of the tables */
};

struct block {
    uint32_t function;
    uint32_t first_step, step_count;
    uint32_t next;   /* where it falls through to, or its call returns to */
    uint32_t target; /* where it branches or jumps to */
    uint32_t predecessors;
    bool is_entry, is_landing;
    bool is_aligned; /* the compiler put padding before it */
};

/* A word of `tables` that seems to hold the address of a step, less `base`. */
struct table_entry {
    uint64_t address, base;
    uint32_t step;
    uint8_t size;
};

/* How a case's old address leads to its copy. */
struct diversion {
    uint32_t step;
    bool keeps_landing; /* its endbr64 or bti stays, before the jump */
    uint64_t jump;      /* where that lies; if not at the step, a short jump there leads to it */
};

struct program {
    struct binary *binary;
    const struct prober *prober;
    GArray *functions, *steps, *blocks; /* ascending */
    struct extent tables; /* the read-only data that has the jump tables; may be empty */
    GArray *entries, *diversions;
    GArray *possible_pointers; /* words of a fixed-address file's data that equal a code address */
    bool stays; /* it is to get traps where it is, so what keeps it from moving is no matter */
};

#define PROGRAM_TABLE(row, table) \
    static inline struct row *program_##row(const struct program *program, uint32_t index) \
    { \
        return &g_array_index(program->table, struct row, index); \
    }
PROGRAM_TABLE(function, functions)
PROGRAM_TABLE(step, steps)
PROGRAM_TABLE(block, blocks)
#undef PROGRAM_TABLE

/* Over the steps of a function or a block. */
#define FOR_EACH_STEP(program, owner, name) \
    for (struct step * (name) = program_step(program, (owner)->first_step), \
                       *name##_end = (name) + (owner)->step_count; \
         (name) != name##_end; (name)++)

static inline struct step *program_last_step(const struct program *program,
                                             const struct block *block)
{
    return program_step(program, block->first_step + block->step_count - 1);
}

static inline bool step_has_target(const struct step *step)
{
    return step->value && step->kind == OPERAND_TARGET;
}

/* Whether what it starts may never come back, or come back twice. */
static inline bool step_calls(const struct step *step)
{
    return step->flow == FLOW_CALL || step->flags & INSTRUCTION_SYSTEM_CALL;
}

static inline bool step_falls_through(const struct step *step)
{
    return step->flow == FLOW_NEXT || step->flow == FLOW_BRANCH || step->flow == FLOW_CALL;
}

static inline bool step_jumps_directly(const struct step *step)
{
    return (step->flow == FLOW_BRANCH || step->flow == FLOW_JUMP) && step_has_target(step);
}

struct progress {
    void (*report)(void *context, const char *stage, uint64_t done, uint64_t total);
    void *context;
};

/* Every function is selected at first. The binary must outlive the result. */
struct program *program_discover(struct binary *binary, struct progress progress);
void program_destroy(struct program *program);

/* Runs the passes that follow, in their order. */
void program_analyse(struct program *program);

void program_link(struct program *program);
void program_follow_tables(struct program *program);
void program_mark_cases(struct program *program);
/* Adds the function's diversions; false if its cases lie too close together. */
bool program_divert_cases(struct program *program, const struct function *function);
/* Settles which functions move, and cuts those into blocks. */
void program_make_blocks(struct program *program);

/* These return NULL when there is none. */
struct function *program_function_at(const struct program *program, uint64_t address);
struct step *program_step_at(const struct program *program, const struct function *function,
                             uint64_t address);
/* The word that a call or jump goes through, itself or by way of a linker's stub. */
const struct binary_pointer *program_import(const struct program *program, const struct step *step);

/* Code that nothing leads to is the sign of a jump table that we missed. */
bool program_has_stranded_code(const struct program *program, const struct function *function);
size_t program_entry_jump_size(const struct program *program, const struct function *function);
bool program_has_room_for_jump(const struct program *program, const struct function *function);

/* The member that stands for a function's group. */
struct function *program_group(const struct program *program, const struct function *function);
void program_join(struct program *program, const struct function *one,
                  const struct function *other);

/* The first reason stands. */
static inline void function_skip(struct function *function, const char *reason)
{
    if (!function->skipped)
        function->skipped = reason;
}

static inline void function_cannot_move(const struct program *program, struct function *function,
                                        const char *reason)
{
    if (!program->stays)
        function_skip(function, reason);
}

DEFINE_AUTO(program, program_destroy)
