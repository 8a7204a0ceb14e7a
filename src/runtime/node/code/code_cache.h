/*
 * The code that we have met in one isolate, and the epochs in which each is known to have been at
 * its address. A frame gets a name only if its sample cannot have been taken in any other.
 */
#pragma once

#include "runtime/node/code/reader.h"

struct v8_code_cache *v8_code_cache_create(struct v8_heap *heap);
void v8_code_cache_destroy(struct v8_code_cache *cache); /* retires what it has published */

/* A frame's code: by an address among its instructions, or by its BytecodeArray. */
struct v8_query {
    uint64_t address;
    bool is_bytecode;
    uint64_t time;
    struct v8_epochs epochs;
    struct v8_clues clues;
};

/* Published code, or NULL if it cannot be proved. It lasts until address_space_collect(). */
struct code *v8_code_cache_find(struct v8_code_cache *cache, const struct v8_query *query);

/* Whether it has ever had code at the address, as far as it remembers. */
bool v8_code_cache_knows(const struct v8_code_cache *cache, uint64_t address);

/* Whether most functions are not laid out as we expect. */
bool v8_code_cache_doubts_layout(const struct v8_code_cache *cache);

/* Publishes the instructions in these mappings, of struct map_entry, and retires what has gone. */
void v8_code_cache_list(struct v8_code_cache *cache, const GArray *mappings, uint64_t load_time);

/* Lets go of dead code, once enough has been added since the last time. */
void v8_code_cache_trim(struct v8_code_cache *cache);

/* Reads the piece that published code stands for. False if that is no longer there. */
bool v8_code_cache_reread(struct v8_code_cache *cache, const struct code *code,
                          struct v8_piece *piece);

/* What the code was read as, or NULL if it is not from such a cache. */
const struct v8_piece *v8_piece_of(const struct code *code);
