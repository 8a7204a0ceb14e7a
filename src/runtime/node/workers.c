#include "runtime/node/workers.h"

enum {
    VTABLE_START = 16,
    SEARCHED_STACK = 16 << 10,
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
            return *text ? g_steal_pointer(&text) : NULL;
    }
    return NULL;
}

char *node_worker_name(const struct v8 *v8, const struct unwind_walk *walk)
{
    uint64_t vtable = v8->layout->worker_vtable + v8->bias + VTABLE_START;
    uint64_t end = walk->stack.start + walk->stack.size;
    uint64_t start = MAX(unwind_current(walk)->sp, end - MIN(end, SEARCHED_STACK)), word;
    /* From the outside in, since the inner frames may hold the workers that it starts itself. */
    for (uint64_t slot = end - end % V8_WORD - V8_WORD; v8->layout->worker_vtable && slot >= start;
         slot -= V8_WORD) {
        if (stack_copy_read(&walk->stack, slot, &word) && word % V8_WORD == 0 &&
            word > V8_PAGE_SIZE && word >> 56 == 0 && v8_word(v8, word) == vtable)
            return read_name(v8, word);
    }
    return NULL;
}
