/*
 * Finds a frame's shape without unwind tables, by running the code ahead of the pc in the abstract.
 * Whatever a function has done to the stack it must undo before it returns, so any path to a return
 * shows where the return address and the saved registers are now. Unlike reading the prologue, this
 * needs no function start, and is right in prologues and epilogues too.
 *
 * This part explores the paths. Each architecture's trace_frame.c says what an instruction does.
 */
#pragma once

#include "arch/arch.h"
#include "arch/traced_value.h"
#include "base/containers/id_table.h"

enum {
    TRACING_MAX_PATHS = 48,
    TRACING_MAX_SLOTS = 32,
    TRACING_WINDOW = 512
};

struct path {
    uint64_t pc;
    struct value registers[REGISTER_COUNT];
    struct {
        struct value address, value;
    } slots[TRACING_MAX_SLOTS]; /* of the stack, that were written on the way */
    unsigned slot_count;
    bool after_call; /* which may not return, so what follows may be another function */
};

struct tracing {
    const struct trace_request *request;
    struct frame_rule at_indirect_jump; /* a tail call, unless it is a switch */

    /* Private. */
    bool takes_branches; /* that go forward, which gets to the end of a long routine sooner */
    struct id_table visited;
    struct path postponed[TRACING_MAX_PATHS];
    unsigned postponed_count;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[TRACING_WINDOW];
};

enum outcome {
    GO_ON,
    DEAD_END,
    FOUND /* the rule is set */
};

/* At a conditional branch: goes one way, and leaves the other for later. */
void tracing_branch(struct tracing *tracing, struct path *path, uint64_t target);

/* Runs the instruction at the path's pc, and moves that on. */
typedef enum outcome tracing_step(struct tracing *tracing, struct path *path,
                                  struct frame_rule *rule);

/* If no path finds the rule, `trusts_jumps` allows `at_indirect_jump` to stand in for it. */
bool tracing_run(const struct trace_request *request, tracing_step *step, bool trusts_jumps,
                 struct frame_rule *rule);

/* The code at `pc`. It lowers `size` if there is less. */
const uint8_t *tracing_fetch(struct tracing *tracing, uint64_t pc, size_t *size);

/* Has a copy of the path go on from `pc` later. */
void tracing_postpone(struct tracing *tracing, const struct path *path, uint64_t pc);

/* What the path has stored at an address, or else what was there at its start. */
struct value path_load(const struct path *path, struct value address);
void path_store(struct path *path, struct value address, struct value value);

/* Makes the registers of a mask unknown. */
void path_forget(struct path *path, uint32_t registers);

/* Enters into a rule, whose CFA is set, where the values of the `wanted` registers come from. */
void path_find_origins(const struct path *path, uint32_t wanted, struct frame_rule *rule);
