#include "target/remote_memory.h"

#include <sys/uio.h>

#include "base/clock.h"
#include "base/containers/id_table.h"

enum {
    PAGE = 4096,
    KEPT_PAGES = 128,
    MAX_STRING = 200,
};

struct kept_page {
    uint64_t address, generation;
    uint8_t *bytes; /* NULL until it is first used */
};

struct remote_memory {
    const struct target *target;
    uint64_t generation, since;
    struct kept_page pages[KEPT_PAGES]; /* by a hash of the address */
};

struct remote_memory *remote_memory_create(const struct target *target)
{
    struct remote_memory *memory = g_new0(struct remote_memory, 1);
    memory->target = target;
    memory->generation = 1;
    return memory;
}

void remote_memory_destroy(struct remote_memory *memory)
{
    for (size_t i = 0; i < KEPT_PAGES; i++)
        g_free(memory->pages[i].bytes);
    g_free(memory);
}

void remote_memory_forget(struct remote_memory *memory)
{
    memory->generation++;
    memory->since = clock_now();
}

uint64_t remote_memory_since(const struct remote_memory *memory)
{
    return memory->since;
}

static const uint8_t *page_at(struct remote_memory *memory, uint64_t address)
{
    struct kept_page *page = &memory->pages[id_table_hash(address, 0) % KEPT_PAGES];
    if (page->address != address || page->generation != memory->generation) {
        page->bytes = page->bytes ?: g_malloc(PAGE);
        page->address = address;
        bool is_read = address && target_read(memory->target, address, page->bytes, PAGE);
        page->generation = is_read ? memory->generation : 0;
    }
    return page->generation ? page->bytes : NULL;
}

size_t remote_memory_read(struct remote_memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (size > PAGE)
        return target_read_some(memory->target, address, buffer, size);
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % PAGE, part = MIN(size - done, PAGE - offset);
        const uint8_t *page = page_at(memory, address + done - offset);
        if (!page)
            break;
        memcpy((uint8_t *)buffer + done, page + offset, part);
        done += part;
    }
    return done;
}

uint64_t remote_memory_number(struct remote_memory *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return size <= sizeof value && remote_memory_read(memory, address, &value, size) == size ? value
                                                                                             : 0;
}

char *remote_memory_string(struct remote_memory *memory, uint64_t address)
{
    char text[MAX_STRING];
    size_t size = remote_memory_read(memory, address, text, sizeof text);
    return size ? g_strndup(text, strnlen(text, size)) : NULL;
}

static size_t read_each(const struct target *target, const uint64_t *addresses, size_t count,
                        size_t size, void *buffer)
{
    struct iovec theirs[REMOTE_MEMORY_MAX_BATCH];
    count = target->is_recorded ? 0 : MIN(count, REMOTE_MEMORY_MAX_BATCH);
    for (size_t i = 0; i < count; i++)
        theirs[i] = (struct iovec){(void *)addresses[i], size};
    struct iovec ours = {buffer, count * size};
    ssize_t got = count ? process_vm_readv(target->pid, &ours, 1, theirs, count, 0) : 0;
    return got > 0 ? got / size : 0;
}

size_t remote_memory_read_each(const struct remote_memory *memory, const uint64_t *addresses,
                               size_t count, size_t size, void *buffer)
{
    return read_each(memory->target, addresses, count, size, buffer);
}

void remote_memory_read_all(const struct target *target, const uint64_t *addresses, size_t count,
                            size_t size, void *buffer)
{
    for (size_t done = 0; done < count;) {
        size_t got = read_each(target, addresses + done, count - done, size,
                               (uint8_t *)buffer + done * size);
        done += got;
        if (got == 0)
            memset((uint8_t *)buffer + done++ * size, 0, size);
    }
}
