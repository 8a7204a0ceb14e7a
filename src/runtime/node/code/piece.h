/* A piece of code as one reading of V8's memory finds it: instructions, or bytecode. */
#pragma once

#include "runtime/node/heap/heap.h"

enum v8_piece_kind {
    V8_PIECE_STUB,
    V8_PIECE_TRAMPOLINE, /* a copy of the interpreter's entry, which a flag has V8 make */
    V8_PIECE_REGEXP,
    V8_PIECE_BYTECODE,
    V8_PIECE_BASELINE,
    V8_PIECE_MAGLEV,
    V8_PIECE_TURBOFAN,
    V8_PIECE_WASM_LIFTOFF,
    V8_PIECE_WASM_TURBOFAN,
};

struct v8_piece {
    enum v8_piece_kind kind;
    uint64_t start, size;
    uint64_t object;   /* its Code or BytecodeArray */
    uint64_t bytecode; /* that it is or was made from, unless it is optimised */
    uint64_t shared;   /* its function; see script/functions.h */

    /* With its place and kind, these tell it from any other that is put there. */
    uint64_t function_id, serial;
};

/* Whether a page of this heap holds the address, which may lie far into a large object. */
bool v8_heap_holds_code(const struct v8_heap *heap, uint64_t address);

/* The readers leave out `function_id`, and `shared` where there is a `bytecode`. */

bool v8_piece_read_bytecode(struct v8_piece *piece, const struct v8_heap *heap, uint64_t bytecode);

/* The instructions that hold the address. */
bool v8_piece_read_around(struct v8_piece *piece, const struct v8_heap *heap, uint64_t address);

/* Appends all the instructions in the heap's pages within the range, as struct v8_piece. */
void v8_pieces_list(GArray *pieces, const struct v8_heap *heap, uint64_t start, uint64_t end);

/* One of the fields of optimised code's data for deoptimisation. */
uint64_t v8_piece_deopt_field(const struct v8 *v8, const struct v8_piece *piece, int32_t index);

/* Whether V8 has given up this optimised code. */
bool v8_piece_is_deoptimized(const struct v8 *v8, const struct v8_piece *piece);
