/*
 * Where V8 keeps what we read. Node exports much of it for debuggers, as constants named v8dbg_*.
 * The rest goes by V8's version. Offsets are in bytes, from the start of an object.
 */
#pragma once

#include "code/elf/image.h"

/* The same in every version. */
enum {
    V8_WORD = 8,
    V8_MAP_TYPE = 12,
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_DATA = 16,
    V8_SHARED_DATA = 8,
    V8_SCRIPT_SOURCE = 8,
    V8_SCRIPT_NAME = 16,
    V8_SCRIPT_LINE_OFFSET = 24,
    V8_SCRIPT_COLUMN_OFFSET = 32,
    V8_SCRIPT_TYPE = 48,
    V8_SCRIPT_ID = 64,
    V8_SCRIPT_WASM_MODULE = 80,
    V8_SCRIPT_FUNCTIONS = 88,
    V8_PAGE_SIZE = 256 << 10,
};

/* Instance types, as in an object's map. -1 if this V8 has none such. */
struct v8_types {
    int32_t map, fixed_array, weak_list, script, debug_info, scope_info, shared, shared_wrapper;
    int32_t bytecode, interpreter_data, code, code_wrapper, instruction_stream, regexp_data;
};

struct v8_code_fields {
    int32_t data; /* for deoptimisation, or the bytecode of baseline code */
    int32_t positions, flags, size;
    int32_t stream, entry; /* 0 while a Code held its own instructions, before V8 11 */
};

/* Of the C++ class WasmCode. */
struct v8_wasm_fields {
    uint8_t size, index, flags, tier_shift;
};

/* What no symbol tells. */
struct v8_release {
    uint16_t version; /* the first that is laid out so: 1306 for 13.6 */
    uint8_t page_heap;
    bool has_page_metadata;     /* which `page_heap` is then a field of */
    uint8_t gc_state, gc_count; /* from the heap's pointer to its main thread's LocalHeap */
    uint8_t script_url;         /* its source map's follows */
    uint8_t bytecode_positions;
    struct v8_code_fields code;
    uint8_t regexp_kind;
    uint8_t deoptimized_bit; /* counted from the flags of a Code */
    bool positions_have_two_flags;
    struct v8_wasm_fields wasm; /* zeros if not known */
};

struct v8_layout {
    unsigned version;
    const char *lacking; /* NULL, or the symbol for want of which the rest is of no use */
    struct v8_release release;
    struct v8_types types;
    int32_t tagged_size;
    int32_t function_shared;
    int32_t shared_scope, shared_script, shared_flags;
    int32_t scope_variables; /* the slot of the first */
    int32_t bytecode_start;
    int32_t instructions_start; /* in the object that holds them */
    int32_t interpreted_kind;   /* baseline, Maglev and TurboFan follow */
    struct {
        int32_t literals, id, shared, inlinings;
    } deopt; /* indexes */
    struct {
        int32_t function, bytecode, offset; /* from the frame pointer */
        int32_t wasm_to_js;                 /* a frame's type */
    } frame;
    struct {
        int32_t bytecode, offset; /* the interpreter's; V8's numbers for these are DWARF's too */
    } registers;
    uint64_t worker_vtable; /* in the file; may be 0 */
};

/* NULL if the file does not hold Node's V8. */
struct v8_layout *v8_layout_read(struct elf_image *file);
