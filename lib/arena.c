#include "arena.h"

#include <stdbool.h>
#include <sys/mman.h>

#include "shared_word.h"

#define FIRST_CHUNK ((size_t)64 << 10)
#define LARGEST_STEP ((size_t)16 << 20)
#define HUGE_PAGE ((size_t)2 << 20)

static bool add_chunk(struct arena *arena, size_t size)
{
    size_t capacity = arena->capacity ? 2 * arena->capacity : FIRST_CHUNK;
    if (capacity > LARGEST_STEP)
        capacity = LARGEST_STEP;
    while (capacity < sizeof(struct jitscope_chunk) + size)
        capacity *= 2;

    struct jitscope_chunk *chunk =
        mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED)
        return false;
    /* A large registry is touched at random, and would spend its time on page faults and walks. */
    if (capacity >= HUGE_PAGE)
        madvise(chunk, capacity, MADV_HUGEPAGE);
    *chunk = (struct jitscope_chunk){.older = (uintptr_t)arena->newest, .used = sizeof *chunk};
    *arena = (struct arena){chunk, capacity};
    return true;
}

void *arena_reserve(struct arena *arena, size_t size)
{
    bool fits = arena->newest && size <= arena->capacity - arena->newest->used;
    return fits || add_chunk(arena, size) ? (char *)arena->newest + arena->newest->used : NULL;
}

void arena_commit(struct arena *arena, size_t size)
{
    SHARED_STORE(arena->newest->used, arena->newest->used + size);
}
