#include "runtime/hotspot/code/inventory.h"

#include "base/clock.h"
#include "base/containers/search.h"

#define SHORTEST_INTERVAL (20 * MILLISECOND)
#define LONGEST_INTERVAL SECOND

enum {
    PATIENCE = 200 /* updates take at most one part in this many of our time */
};

struct block {
    uint64_t start, end;
    uint64_t holder; /* see holder_of(); 0 if it was free */
    uint64_t seen;
};

/* Stubs have no compile id, but those with one name are alike. */
static uint64_t holder_of(const struct hotspot_header *header)
{
    return header->compile_id ?: header->name;
}

void hotspot_inventory_clear(struct hotspot_inventory *inventory)
{
    for (size_t i = 0; i < HOTSPOT_MAX_HEAPS; i++)
        g_clear_pointer(&inventory->blocks[i], g_array_unref);
}

struct reading {
    struct block *blocks;
    const GArray *indexes; /* into `blocks`, of those that are read */
};

static void note_holder(void *context, size_t index, const struct hotspot_header *header)
{
    const struct reading *reading = context;
    struct block *block = &reading->blocks[g_array_index(reading->indexes, size_t, index)];
    if (block->holder != holder_of(header))
        *block = (struct block){block->start, block->end, holder_of(header), clock_now()};
}

/* A block with the same bounds is not read again. If it has a new holder, that goes unlisted. */
static GArray *list_heap(const struct hotspot_vm *vm, const struct hotspot_heap *heap,
                         const GArray *known)
{
    g_autoptr(GArray) starts = hotspot_heap_list(heap, vm);
    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(size_t));
    GArray *blocks = g_array_sized_new(false, false, sizeof(struct block), starts->len);
    g_array_set_size(blocks, starts->len);
    const struct block *old = known ? (const void *)known->data : NULL;
    size_t old_count = known ? known->len : 0;
    uint64_t *start = (uint64_t *)starts->data;
    for (size_t i = 0, j = 0; i < starts->len; i++) {
        while (j < old_count && old[j].start < start[i])
            j++;
        struct block *block = &g_array_index(blocks, struct block, i);
        *block =
            j < old_count && old[j].start == start[i] ? old[j] : (struct block){.start = start[i]};
        uint64_t end = i + 1 < starts->len ? start[i + 1] : heap->reserved.end;
        if (block->end != end) {
            block->end = end;
            start[changed->len] = start[i];
            g_array_append_val(changed, i);
        }
    }
    hotspot_header_read_each(vm, start, changed->len, note_holder,
                             &(struct reading){(struct block *)blocks->data, changed});
    return blocks;
}

void hotspot_inventory_update(struct hotspot_inventory *inventory, const struct hotspot_vm *vm,
                              struct hotspot_heaps *heaps)
{
    if (clock_now() < inventory->next_update)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    hotspot_heaps_poll(heaps, vm);
    for (size_t i = 0; i < heaps->count; i++) {
        if (inventory->versions[i] == heaps->each[i].version)
            continue;
        inventory->versions[i] = heaps->each[i].version;
        g_autoptr(GArray) known = inventory->blocks[i];
        inventory->blocks[i] = list_heap(vm, &heaps->each[i], known);
    }
    uint64_t interval = PATIENCE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    inventory->next_update = clock_now() + CLAMP(interval, SHORTEST_INTERVAL, LONGEST_INTERVAL);
}

uint64_t hotspot_inventory_first_seen(const struct hotspot_inventory *inventory,
                                      const struct hotspot_heaps *heaps,
                                      const struct hotspot_header *header)
{
    const GArray *list = inventory->blocks[hotspot_heap_at(heaps, header->block) - heaps->each];
    const struct block *blocks = list ? (const void *)list->data : NULL;
    size_t count = list ? SEARCH_COUNT(list->len, i, blocks[i].start <= header->block) : 0;
    const struct block *block = count ? &blocks[count - 1] : NULL;
    return block && block->start == header->block && block->holder == holder_of(header)
               ? block->seen
               : UINT64_MAX;
}
