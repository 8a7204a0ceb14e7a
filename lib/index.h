/*
 * From an address to the block of the function that holds it: a 64-way trie on start addresses.
 * Its depth is bounded by the width of an address, whatever the number of functions.
 *
 * index_find() needs no lock and never retries. Everything else is for the holder of the lock.
 */
#pragma once

#include <jitscope/registry.h>
#include <stdbool.h>

#include "arena.h"

#define INDEX_BITS 6

struct index_node {
    uint64_t occupied; /* a bit for each slot */
    uint64_t identity; /* which addresses the node stands for now */
    /* 0, a block, or a node with its lowest bit set. A block sits as high up as it is alone. */
    uintptr_t slots[1 << INDEX_BITS];
    struct index_node *next_free;
};

/* All zeros is an empty index. */
struct index {
    struct index_node root;
    struct arena arena;
    struct index_node *free;
    size_t free_count;
};

/* A function as it was at one moment during a search. */
struct index_match {
    const struct jitscope_block *block;
    uint64_t sequence;
    uint64_t start;
    uint64_t size;
};

/* Finds every function that is registered throughout the call, and none that never was. */
bool index_find(const struct index *index, uint64_t address, struct index_match *match);

/* Whether a function other than `ignored` lies in the range. */
bool index_overlaps(const struct index *index, uint64_t start, uint64_t size,
                    const struct jitscope_block *ignored);

/* Sets memory aside so that the next index_insert() cannot fail. */
bool index_reserve(struct index *index);

/* The block is found only while its sequence is not 0. */
void index_insert(struct index *index, struct jitscope_block *block);
void index_remove(struct index *index, const struct jitscope_block *block);

/* Starts to fetch what removing the function at `start` will touch. */
void index_prefetch(const struct index *index, uint64_t start);
