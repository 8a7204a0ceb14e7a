/* Somewhere to read bytes by address: a process, a file, a copy. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct memory {
    /* Returns how many bytes could be read from the start. */
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};

static inline size_t memory_read(struct memory memory, uint64_t address, void *buffer, size_t size)
{
    return memory.read(memory.context, address, buffer, size);
}
