/*
 * WebAssembly's code lies outside the heap, and is listed in C++ objects that no symbol describes.
 * A module's script leads to them, and lives as long as they do.
 */
#pragma once

#include "runtime/node/code/piece.h"

struct v8_wasm *v8_wasm_create(struct v8_heap *heap);
void v8_wasm_destroy(struct v8_wasm *wasm);

/* The code that holds the address, with its `function_id`. */
bool v8_wasm_read_around(struct v8_wasm *wasm, struct v8_piece *piece, uint64_t address);

/* Appends all the code, as struct v8_piece. */
void v8_wasm_list(struct v8_wasm *wasm, GArray *pieces);

/* For a piece that has just been read. */
char *v8_wasm_name(struct v8_wasm *wasm, const struct v8_piece *piece);
