#include "runtime/registry/blocks.h"

#include "base/containers/range_map.h"

/* Far beyond any real registry; they bound the work on a corrupt one. */
#define LARGEST_CHUNK (UINT64_C(256) << 20)
#define LARGEST_TOTAL (UINT64_C(8) << 30)

struct visit {
    struct memory memory;
    uint64_t last_sequence;
    registry_visitor *visitor;
    void *context;
};

/* A block finished before the first copy, and is the same one in the second, held still. */
static bool visit_blocks(const struct visit *visit, const uint8_t *first, const uint8_t *second,
                         size_t size)
{
    const size_t entry_offset = offsetof(struct jitscope_block, entry);
    struct jitscope_block block;
    for (size_t at = sizeof(struct jitscope_chunk); at < size; at += block.size) {
        if (size - at < sizeof block)
            return false;
        memcpy(&block, second + at, sizeof block);
        if (block.size < sizeof block || block.size > size - at)
            return false;
        if (!block.entry.sequence || block.entry.sequence > visit->last_sequence)
            continue;
        struct cursor bytes = cursor_over(first + at + entry_offset, block.size - entry_offset);
        struct registry_entry load;
        if (!registry_entry_read(&bytes, &load) || load.header.kind != JITSCOPE_ENTRY_LOAD)
            return false;
        visit->visitor(visit->context, &load);
    }
    return true;
}

static bool visit_chunk(const struct visit *visit, uint64_t address, size_t size)
{
    g_autofree uint8_t *copies = g_try_malloc(2 * size);
    return copies && memory_read(visit->memory, address, copies, size) == size &&
           memory_read(visit->memory, address, copies + size, size) == size &&
           visit_blocks(visit, copies, copies + size, size);
}

bool registry_blocks_visit(struct memory memory, const struct jitscope_registry *registry,
                           registry_visitor *visitor, void *context)
{
    struct visit visit = {memory, registry->sequence, visitor, context};
    AUTO(range_map) seen = range_map_create(NULL, NULL);
    bool is_sound = true;
    struct jitscope_chunk chunk;
    for (uint64_t address = registry->chunks, total = 0; address; address = chunk.older) {
        if (range_map_find(seen, address) ||
            memory_read(memory, address, &chunk, sizeof chunk) != sizeof chunk ||
            chunk.used < sizeof chunk || chunk.used > LARGEST_CHUNK || total > LARGEST_TOTAL)
            return false;
        total += MAX(chunk.used, 1 << 16); /* so that countless tiny chunks count too */
        range_map_insert(seen, address, address + chunk.used, seen);
        is_sound &= visit_chunk(&visit, address, chunk.used);
    }
    return is_sound;
}
