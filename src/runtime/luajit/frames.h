/*
 * LuaJIT's frames on the C stack, for one processor.
 *
 * The interpreter builds one frame each time that C enters it. A trace runs in that same frame and
 * extends it. Lua's own calls are on another stack: see capture.h.
 */
#pragma once

#include "runtime/luajit/layout.h"
#include "unwind/unwind.h"

struct luajit_extent {
    uint64_t start, size;
};

struct luajit_frames {
    uint16_t elf_machine;
    uint8_t dispatch_register, bytecode_register; /* the latter is one bytecode ahead */
    uint8_t base_register;
    uint8_t frame_size;                  /* of the interpreter */
    uint8_t previous_slot, results_slot; /* in that frame */
    uint16_t dispatch_distance;    /* from where the former points to about the dispatch table */
    uint8_t callback_entry_offset; /* where the page of callbacks keeps what they all jump to */

    /* Whether this is the one rule that the unwind table has for all of the interpreter. */
    bool (*is_interpreter_rule)(const struct frame_rule *rule);

    /* The part of the interpreter that takes over when a trace's guard fails. */
    bool (*find_exit_handler)(const struct code *interpreter, struct luajit_extent *handler);
    /* The stubs around `address` that lead from guards to that handler. */
    bool (*find_exit_stubs)(const struct target *target, uint64_t address, uint64_t handler,
                            struct luajit_extent *stubs);

    /* `in_frame` is set if the bytecode register can be trusted, `in_helper` in a subroutine. */
    enum unwind_step (*step_interpreter)(struct unwind_walk *walk, bool *in_frame, bool *in_helper);
    enum unwind_step (*step_trace)(struct unwind_walk *walk, const struct luajit_trace *trace);
    /* In the exit stubs and their handler, where nothing says which trace was left. */
    enum unwind_step (*step_exit)(struct unwind_walk *walk);
    enum unwind_step (*step_callback_stub)(struct unwind_walk *walk);
};

extern const struct luajit_frames luajit_frames_x86_64, luajit_frames_aarch64;

/* NULL for a processor that we do not know. */
const struct luajit_frames *luajit_frames_for(const struct arch *arch);

/* The rest is for the processors' files. */

/* Whether `rule` has the expected CFA, and saves the expected registers in their places. */
bool luajit_is_same_rule(const struct frame_rule *rule, const struct frame_rule *expected);

/* It declines if the rule leads to no call. */
enum unwind_step luajit_step_by(struct unwind_walk *walk, struct frame_rule rule);
