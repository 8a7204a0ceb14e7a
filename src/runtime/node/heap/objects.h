/*
 * Objects in V8's heap. An object is its address plus one, and a small integer (Smi) fills the
 * upper half of a word. Any word may be garbage, and what cannot be read is 0.
 */
#pragma once

#include "runtime/node/heap/layout.h"
#include "runtime/runtime.h"

#define V8_MODULE "V8"

/* The V8 of one process. */
struct v8 {
    const struct v8_layout *layout;
    struct runtime_process *process;
    struct elf_image *engine; /* the file that holds it */
    uint64_t bias;
};

static inline bool v8_is_object(uint64_t word)
{
    return (word & 7) == 1 && word > V8_PAGE_SIZE && word >> 56 == 0;
}

/* The object that a reference points at, even a weak one. */
static inline uint64_t v8_strengthen(uint64_t reference)
{
    return reference & ~UINT64_C(2);
}

static inline int32_t v8_smi(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_word(const struct v8 *v8, uint64_t address)
{
    return remote_memory_number(v8->process->memory, address, V8_WORD);
}

static inline uint64_t v8_field(const struct v8 *v8, uint64_t object, int64_t offset)
{
    return v8_is_object(object) ? v8_word(v8, object - 1 + offset) : 0;
}

static inline uint32_t v8_field32(const struct v8 *v8, uint64_t object, int64_t offset)
{
    return remote_memory_number(v8->process->memory, object - 1 + offset, sizeof(uint32_t));
}

/* Its instance type, or INT32_MIN if the word is no object. */
int32_t v8_type(const struct v8 *v8, uint64_t object);

static inline bool v8_is(const struct v8 *v8, uint64_t object, int32_t type)
{
    return v8_type(v8, object) == type;
}

/* These three are for any kind of array. */
uint32_t v8_length(const struct v8 *v8, uint64_t array);
uint64_t v8_element(const struct v8 *v8, uint64_t array, uint32_t index);
GBytes *v8_bytes(const struct v8 *v8, uint64_t array); /* may be NULL */

/* The objects that `count` references from `address` on still point at, as an array of uint64_t. */
GArray *v8_referents(const struct v8 *v8, uint64_t address, uint32_t count);

/* NULL unless all of it can be read. */
GBytes *v8_copy(const struct v8 *v8, uint64_t address, size_t size);
