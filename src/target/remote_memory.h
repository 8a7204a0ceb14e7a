/*
 * Reads a runtime's structures with few system calls. A call costs as much as copying a page, and
 * structures that refer to each other mostly lie close together, so this keeps the pages that it
 * has read. They go stale: forget them before each reading that must be of the present.
 */
#pragma once

#include "base/auto.h"
#include "target/target.h"

struct remote_memory *remote_memory_create(const struct target *target);
void remote_memory_destroy(struct remote_memory *memory);

void remote_memory_forget(struct remote_memory *memory);

/* The time of that. Nothing that it gives was read earlier. */
uint64_t remote_memory_since(const struct remote_memory *memory);

/* Returns how many bytes could be read from the start. */
size_t remote_memory_read(struct remote_memory *memory, uint64_t address, void *buffer,
                          size_t size);

/* A number of at most 8 bytes, or 0. */
uint64_t remote_memory_number(struct remote_memory *memory, uint64_t address, size_t size);

/* A copy of the short string at the address, or NULL. */
char *remote_memory_string(struct remote_memory *memory, uint64_t address);

/* The same for the string that the word at `slot` points at. */
static inline char *remote_memory_follow(struct remote_memory *memory, uint64_t slot)
{
    return remote_memory_string(memory, remote_memory_number(memory, slot, sizeof slot));
}

enum {
    REMOTE_MEMORY_MAX_BATCH = 256
};

/*
 * Copies `size` bytes from each address, end to end, in one system call and past the kept pages.
 * Returns how many could be read, from the first on, and at most REMOTE_MEMORY_MAX_BATCH.
 */
size_t remote_memory_read_each(const struct remote_memory *memory, const uint64_t *addresses,
                               size_t count, size_t size, void *buffer);

/* The same for any number of addresses, with zeros for what cannot be read. Any thread may call it.
 */
void remote_memory_read_all(const struct target *target, const uint64_t *addresses, size_t count,
                            size_t size, void *buffer);

DEFINE_AUTO(remote_memory, remote_memory_destroy)
