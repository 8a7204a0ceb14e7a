/*
 * Memory that is never given back, so that a reader without the lock may look at anything that was
 * ever allocated. Its chunks double in size, which makes system calls rare.
 */
#pragma once

#include <jitscope/registry.h>
#include <stddef.h>

/* All zeros is an empty arena. */
struct arena {
    struct jitscope_chunk *newest;
    size_t capacity; /* of that chunk */
};

/* Zeroed bytes, or NULL. They count as used only after arena_commit(). */
void *arena_reserve(struct arena *arena, size_t size);
void arena_commit(struct arena *arena, size_t size);
