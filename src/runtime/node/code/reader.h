/* Turns one isolate's pieces of code into ours, with their names, bytes and lines. */
#pragma once

#include "runtime/node/code/wasm.h"
#include "runtime/node/script/owners.h"
#include "runtime/node/script/scripts.h"

#define V8_NAMELESS_REGEXP "RegExp"

struct v8_reader {
    struct v8_heap *heap;
    struct v8_scripts *scripts;
    struct v8_wasm *wasm;
    struct v8_owners owners;
};

/* What a frame offers for naming its code. Any of it may be wrong, or 0. */
struct v8_clues {
    uint64_t closures[2];           /* from its slot, and from a register */
    uint64_t feedback[2];           /* slots in which some tiers keep their FeedbackVector */
    const struct unwind_walk *walk; /* at that frame */
};

void v8_reader_init(struct v8_reader *reader, struct v8_heap *heap);
void v8_reader_clear(struct v8_reader *reader);

/* Completes the piece with its function, which may be `guess`. `clues` may be NULL. */
bool v8_reader_identify(struct v8_reader *reader, struct v8_piece *piece, uint64_t guess,
                        const struct v8_clues *clues);

/* NULL if its objects are not as we expect. `clues` may be NULL. */
struct code *v8_reader_describe(struct v8_reader *reader, const struct v8_piece *piece,
                                const struct v8_clues *clues);
