#include "runtime/node/workers.h"

enum {
    VTABLE_START = 16,
    SEARCHED_STACK = 64 << 10,
    WORKER_WORDS = 128,
    SHORT_STRING = 16, /* fits in the std::string itself, after its pointer and length */
    LONGEST_NAME = 200,
};

/* The text of the std::string at the address, or NULL if none is there. */
static char *read_string(const struct v8 *v8, uint64_t address)
{
    uint64_t text = v8_word(v8, address), length = v8_word(v8, address + V8_WORD);
    uint64_t own = address + (uint64_t)2 * V8_WORD;
    bool fits = text == own ? length < SHORT_STRING
                            : length >= SHORT_STRING && v8_word(v8, own) - length <= length;
    g_autofree char *copy = fits ? remote_memory_string(v8->process->memory, text) : NULL;
    return copy && strlen(copy) == MIN(length, LONGEST_NAME) ? g_steal_pointer(&copy) : NULL;
}

/* Its first string is the text of an error. */
static char *read_name(const struct v8 *v8, uint64_t worker)
{
    unsigned strings = 0;
    for (size_t i = 0; i < WORKER_WORDS; i++) {
        g_autofree char *text = read_string(v8, worker + i * V8_WORD);
        if (text && ++strings == 2)
            return g_steal_pointer(&text);
    }
    return NULL;
}

/* A worker may have workers of its own. */
static bool is_worker_of(const struct v8_heap *heap, uint64_t word)
{
    const struct v8 *v8 = heap->v8;
    if (word % V8_WORD || word < V8_PAGE_SIZE || word >> 56 ||
        v8_word(v8, word) != v8->bias + v8->layout->worker_vtable + VTABLE_START)
        return false;
    for (size_t i = 0; i < WORKER_WORDS; i++)
        if (v8_word(v8, word + i * V8_WORD) == heap->isolate)
            return true;
    return false;
}

char *node_worker_name(const struct v8_heap *heap, const struct unwind_walk *walk)
{
    uint64_t start = unwind_current(walk)->sp, word;
    for (uint64_t slot = start;
         slot < start + SEARCHED_STACK && stack_copy_read(&walk->stack, slot, &word);
         slot += V8_WORD)
        if (word - walk->stack.start >= walk->stack.size && is_worker_of(heap, word))
            return read_name(heap->v8, word);
    return NULL;
}
