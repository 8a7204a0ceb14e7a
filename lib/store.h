/*
 * The blocks that hold registered functions. A free block is reused for an entry of about the same
 * size, and for nothing else. Its `entry.sequence` is 0 while it is free or being written, and
 * never has the same other value twice: whoever reads one such value before and after the rest has
 * read one function's data.
 */
#pragma once

#include <jitscope/registry.h>

#include "arena.h"

#define STORE_SIZE_CLASSES 208

/* All zeros is an empty store. */
struct store {
    struct arena arena;
    struct jitscope_block *free[STORE_SIZE_CLASSES];
};

/* A block with a copy of `entry`, whose sequence is 0; or NULL. */
struct jitscope_block *store_add(struct store *store, const struct jitscope_entry *entry);
void store_release(struct store *store, struct jitscope_block *block);

/* Visits the blocks that hold a function. */
struct store_walk {
    struct jitscope_chunk *chunk;
    size_t offset;
};
struct store_walk store_walk_start(const struct store *store);
struct jitscope_block *store_walk_next(struct store_walk *walk);

/* Copies the start of the name, with a NUL, from a block that may be changing. Gives its length. */
size_t store_read_name(const struct jitscope_block *block, char *name, size_t name_size);
