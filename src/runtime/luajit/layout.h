/*
 * The objects of LuaJIT 2.1 that we read, as they lie in a process with 64-bit references (GC64).
 * Nothing in the process describes them, so every reader checks that what it finds makes sense.
 */
#pragma once

#include <stdint.h>

#define LUAJIT_MODULE "LuaJIT"

enum luajit_type {
    LUAJIT_STRING = 4,
    LUAJIT_THREAD = 6,
    LUAJIT_PROTOTYPE = 7,
    LUAJIT_CLOSURE = 8,
    LUAJIT_TRACE = 9,
};

/* GCstr. Its text follows. */
struct luajit_string {
    uint64_t next;
    uint8_t marks, type, reserved, hash_kind;
    uint32_t id, hash, length;
};

/* The start of a lua_State. The first one is followed by its global state and the compiler's. */
struct luajit_thread {
    uint64_t next;
    uint8_t marks, type, dummy_function, status;
    uint64_t global;
};

/* All of it. */
struct luajit_whole_thread {
    struct luajit_thread start;
    uint64_t gray_list, base, top, stack_end, stack, upvalues, environment;
    uint64_t native_frame; /* of its innermost entry from C, with two flags */
};

/* The start of a GCfunc. */
struct luajit_closure {
    uint64_t next;
    uint8_t marks, type, builtin, upvalue_count; /* `builtin` is 0 for a Lua function */
    uint64_t environment, gray_list, bytecode;
};

enum {
    LUAJIT_THREAD_SIZE = 96,
    LUAJIT_INSTRUCTION_SIZE = 4,
};

/* GCproto. Its bytecode, constants and debug information follow, within `size` bytes in all. */
struct luajit_prototype {
    uint64_t next;
    uint8_t marks, type, parameter_count, frame_size;
    uint32_t instruction_count;
    uint64_t unused, gray_list, constants, upvalues;
    uint32_t object_count, number_count, size;
    uint8_t upvalue_count, flags;
    uint16_t first_trace;
    uint64_t chunk_name;
    uint32_t first_line, line_count;
    uint64_t lines, upvalue_names, variables;
};

/* The start of a GCtrace. */
struct luajit_trace {
    uint64_t next;
    uint8_t marks, type;
    uint16_t snapshot_count;
    uint32_t instruction_count;
    uint64_t unused, gray_list, instructions;
    uint32_t lowest_constant, map_size;
    uint64_t snapshots, map, prototype, start_pc;
    uint32_t start_instruction, code_size;
    uint64_t code;
    uint32_t loop_offset;
    uint16_t child_count, stack_adjustment, number, link, root, next_root;
};

/* Its entries in the trace's map are followed by a word with the bytecode's address above bit 8. */
struct luajit_snapshot {
    uint32_t map_index;
    uint16_t first_instruction, code_offset;
    uint8_t slot_count, top_slot, entry_count, exit_count;
};

/* Three fields in the middle of jit_State. */
struct luajit_trace_table {
    uint64_t traces; /* an array, by number */
    uint32_t first_free, size;
};
