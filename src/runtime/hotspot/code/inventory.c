#include "runtime/hotspot/code/inventory.h"

#include "base/clock.h"
#include "base/containers/search.h"

#define SHORTEST_INTERVAL (3 * MILLISECOND)
#define LONGEST_INTERVAL SECOND

enum {
    PATIENCE = 100,         /* updates take at most one part in this many of our time */
    READS_OF_NEW_BLOCK = 3, /* its header may not have been written yet */
};

struct block {
    uint64_t start, end;
    uint64_t holder;        /* see holder_of(); 0 if it was free */
    uint64_t former_holder; /* before the last reading */
    uint64_t seen;
    uint8_t reads_left;
    bool is_installed;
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
    struct hotspot_inventory *inventory;
    struct hotspot_inventory_listener listener;
    struct block *blocks;
    const GArray *indexes; /* into `blocks`, of those that are read */
};

static void note_holder(void *context, size_t index, const struct hotspot_header *header)
{
    const struct reading *reading = context;
    struct block *block = &reading->blocks[g_array_index(reading->indexes, size_t, index)];
    block->holder = holder_of(header);
    if (block->former_holder != block->holder)
        *block = (struct block){block->start, block->end, holder_of(header), .seen = clock_now(),
                                .reads_left = block->reads_left};
    if (!header->compile_id || block->is_installed)
        return;
    block->is_installed = !header->is_being_installed;
    block->reads_left = header->is_being_installed;
    reading->inventory->is_unsettled |= header->is_being_installed;
    if (header->is_alive)
        reading->listener.installed(reading->listener.context, header,
                                    reading->inventory->last_update);
}

/* A block with a holder and the same bounds is not read again. */
static GArray *list_heap(const struct hotspot_vm *vm, const struct hotspot_heap *heap,
                         const GArray *known, struct reading reading)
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
        if (block->end != end)
            block->reads_left = block->is_installed ? 1 : READS_OF_NEW_BLOCK;
        block->end = end;
        if (block->reads_left || !block->holder) {
            block->reads_left -= block->reads_left > 0;
            start[changed->len] = start[i];
            g_array_append_val(changed, i);
        }
    }
    for (size_t i = 0; i < changed->len; i++) {
        struct block *block =
            &g_array_index(blocks, struct block, g_array_index(changed, size_t, i));
        block->former_holder = block->holder;
        block->holder = 0;
    }
    reading.blocks = (struct block *)blocks->data;
    reading.indexes = changed;
    hotspot_header_read_each(vm, start, changed->len, note_holder, &reading);
    for (size_t i = 0; i < changed->len; i++)
        reading.inventory->is_unsettled |=
            reading.blocks[g_array_index(changed, size_t, i)].reads_left > 0;
    return blocks;
}

void hotspot_inventory_update(struct hotspot_inventory *inventory, const struct hotspot_vm *vm,
                              struct hotspot_heaps *heaps,
                              struct hotspot_inventory_listener listener)
{
    uint64_t now = clock_now();
    if (now < inventory->next_update)
        return;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    hotspot_heaps_poll(heaps, vm);
    bool was_unsettled = inventory->is_unsettled;
    inventory->is_unsettled = false;
    for (size_t i = 0; i < heaps->count; i++) {
        if (inventory->versions[i] == heaps->each[i].version && !was_unsettled)
            continue;
        /* The allocator's counters change before its map does. */
        inventory->is_unsettled |= inventory->versions[i] != heaps->each[i].version;
        inventory->versions[i] = heaps->each[i].version;
        GArray *blocks = list_heap(vm, &heaps->each[i], inventory->blocks[i],
                                   (struct reading){inventory, .listener = listener});
        g_clear_pointer(&inventory->blocks[i], g_array_unref);
        inventory->blocks[i] = blocks;
    }
    uint64_t interval = PATIENCE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    inventory->last_update = now;
    inventory->next_update = clock_now() + CLAMP(interval, SHORTEST_INTERVAL, LONGEST_INTERVAL);
}

static struct block *find_block(const struct hotspot_inventory *inventory,
                                const struct hotspot_heaps *heaps, uint64_t start)
{
    const GArray *list = inventory->blocks[hotspot_heap_at(heaps, start) - heaps->each];
    struct block *blocks = list ? (void *)list->data : NULL;
    size_t count = list ? SEARCH_COUNT(list->len, i, blocks[i].start <= start) : 0;
    return count && blocks[count - 1].start == start ? &blocks[count - 1] : NULL;
}

void hotspot_inventory_free(struct hotspot_inventory *inventory, const struct hotspot_heaps *heaps,
                            uint64_t start)
{
    struct block *block = find_block(inventory, heaps, start);
    if (block)
        block->reads_left = 1;
    inventory->is_unsettled = true;
}

uint64_t hotspot_inventory_first_seen(const struct hotspot_inventory *inventory,
                                      const struct hotspot_heaps *heaps,
                                      const struct hotspot_header *header)
{
    const struct block *block = find_block(inventory, heaps, header->block);
    return block && block->holder == holder_of(header) ? block->seen : UINT64_MAX;
}
