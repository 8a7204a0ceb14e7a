#include "store.h"

#include <string.h>

#include "shared_word.h"

#define CACHE_LINE 64

typedef uint64_t __attribute__((may_alias)) any_word;

/* Eight classes between one power of two and the next, so at most an eighth is wasted. */
static size_t size_class(size_t size, size_t *class_size)
{
    unsigned step_bits = 63 - __builtin_clzll(size - 1) - 3;
    size_t steps = ((size - 1) >> step_bits) + 1;
    *class_size = steps << step_bits;
    return 8 * (step_bits - 3) + steps - 9;
}

static struct jitscope_block *take_block(struct store *store, size_t size)
{
    struct jitscope_block **list = &store->free[size_class(size, &size)];
    struct jitscope_block *block = *list;
    if (block) {
        *list = (struct jitscope_block *)block->private_link;
        block->private_link = 0;
        /* Free blocks lie anywhere. Fetching the next one now hides its misses. */
        for (size_t line = 0; *list && line < 4; line++)
            __builtin_prefetch((char *)*list + line * CACHE_LINE, 1);
    } else if ((block = arena_reserve(&store->arena, size))) {
        block->size = size;
        arena_commit(&store->arena, size);
    }
    return block;
}

struct jitscope_block *store_add(struct store *store, const struct jitscope_entry *entry)
{
    size_t size = entry->size;
    struct jitscope_block *block = take_block(store, offsetof(struct jitscope_block, entry) + size);
    if (!block)
        return NULL;
    /* A slow lookup may still be reading what the block held before. */
    any_word *to = (any_word *)&block->entry;
    const any_word *from = (const any_word *)entry;
    for (size_t i = 0; i < size / sizeof *to; i++)
        SHARED_STORE(to[i], from[i]);
    return block;
}

void store_release(struct store *store, struct jitscope_block *block)
{
    size_t size;
    struct jitscope_block **list = &store->free[size_class(block->size, &size)];
    block->private_link = (uintptr_t)*list;
    *list = block;
}

struct store_walk store_walk_start(const struct store *store)
{
    return (struct store_walk){store->arena.newest, sizeof(struct jitscope_chunk)};
}

struct jitscope_block *store_walk_next(struct store_walk *walk)
{
    while (walk->chunk) {
        if (walk->offset == walk->chunk->used) {
            *walk = (struct store_walk){(void *)walk->chunk->older, sizeof *walk->chunk};
            continue;
        }
        struct jitscope_block *block = (void *)((char *)walk->chunk + walk->offset);
        walk->offset += block->size;
        if (block->entry.sequence)
            return block;
    }
    return NULL;
}

size_t store_read_name(const struct jitscope_block *block, char *name, size_t name_size)
{
    /* Whichever function this header is from, its name lay inside the block. */
    const any_word *words = (const any_word *)(block + 1);
    uint64_t word = SHARED_LOAD(*words++);
    struct jitscope_section section;
    memcpy(&section, &word, sizeof section);

    size_t wanted = section.size < name_size ? section.size : name_size;
    for (size_t i = 0; i < wanted; i++) {
        word = i % sizeof word ? word >> 8 : SHARED_LOAD(*words++);
        name[i] = i + 1 < wanted ? (char)word : '\0';
    }
    return section.size - 1;
}
