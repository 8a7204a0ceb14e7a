/*
 * A heap is cut into segments, and a map has a byte for each: 0 at the start of a block, 255 where
 * nothing was ever allocated, and otherwise how far to hop back.
 */
#include "runtime/hotspot/code/heaps.h"

#include "base/binary/bytes.h"

enum {
    UNUSED_SEGMENT = 255,
    MAP_WINDOW = 1024,
    MAX_MAP_WINDOWS = 1024,
    MAX_SEGMENT_SHIFT = 16,
    /* The allocator's counters and free list follow the last field that the tables give. */
    ALLOCATOR_STATE = 96
};

bool hotspot_heaps_init(struct hotspot_heaps *heaps, const struct hotspot_vm *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t array = hotspot_read_static(vm, layout->heaps);
    uint64_t data = layout->only_heap.offset ?: hotspot_read(vm, array, layout->array_data);
    uint64_t count = layout->only_heap.size ? 1 : hotspot_read(vm, array, layout->array_length);
    *heaps = (struct hotspot_heaps){.count = MIN(count, HOTSPOT_MAX_HEAPS)};
    for (size_t i = 0; i < heaps->count; i++) {
        uint64_t address = hotspot_read_word(vm, data + i * sizeof address);
        uint64_t memory = address + layout->heap_memory.offset;
        uint64_t map = address + layout->heap_segment_map.offset;
        struct hotspot_heap heap = {
            .address = address,
            .reserved = {hotspot_read(vm, memory, layout->space_start),
                         hotspot_read(vm, memory, layout->space_limit)},
            .segment_map = hotspot_read(vm, map, layout->space_start),
            .segment_shift = hotspot_read(vm, address, layout->heap_segment_shift),
        };
        if (!heap.reserved.start || !heap.segment_map || heap.segment_shift > MAX_SEGMENT_SHIFT)
            return false;
        heaps->each[i] = heap;
    }
    return heaps->count > 0;
}

uint64_t hotspot_heaps_poll(struct hotspot_heaps *heaps, const struct hotspot_vm *vm)
{
    uint8_t copies[HOTSPOT_MAX_HEAPS][HOTSPOT_MAX_STRUCT];
    uint64_t addresses[HOTSPOT_MAX_HEAPS];
    size_t size = MIN(vm->layout.heap_segment_shift.offset + ALLOCATOR_STATE, HOTSPOT_MAX_STRUCT);
    for (size_t i = 0; i < heaps->count; i++)
        addresses[i] = heaps->each[i].address;
    size_t count = remote_memory_read_each(vm->memory, addresses, heaps->count, size, copies);

    uint64_t sum = 0;
    for (size_t i = 0; i < heaps->count; i++) {
        struct hotspot_heap *heap = &heaps->each[i];
        const uint8_t *copy = (const uint8_t *)copies + i * size;
        if (i < count && memcmp(heap->seen, copy, size) != 0) {
            memcpy(heap->seen, copy, size);
            heap->version++;
        }
        sum += heap->version;
    }
    return sum;
}

uint64_t hotspot_heap_block(const struct hotspot_heap *heap, const struct hotspot_vm *vm,
                            uint64_t address)
{
    uint64_t index = (address - heap->reserved.start) >> heap->segment_shift;
    for (int window = 0; window < MAX_MAP_WINDOWS; window++) {
        uint8_t map[MAP_WINDOW];
        uint64_t first = index - MIN(index, MAP_WINDOW - 1);
        if (!hotspot_copy(vm, heap->segment_map + first, map, index + 1 - first))
            return 0;
        while (index >= first) {
            uint8_t hop = map[index - first];
            if (hop == 0)
                return heap->reserved.start + (index << heap->segment_shift);
            if (hop == UNUSED_SEGMENT || hop > index)
                return 0;
            index -= hop;
        }
    }
    return 0;
}

GArray *hotspot_heap_list(const struct hotspot_heap *heap, const struct hotspot_vm *vm)
{
    GArray *blocks = g_array_new(false, false, sizeof(uint64_t));
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t end = hotspot_read(vm, heap->address + layout->heap_memory.offset, layout->space_end);
    uint64_t committed =
        CLAMP(end, heap->reserved.start, heap->reserved.end) - heap->reserved.start;
    struct extent extent = {heap->segment_map,
                            heap->segment_map + (committed >> heap->segment_shift)};
    g_autoptr(GBytes) copy = hotspot_copy_extent(vm, extent);
    struct cursor map = cursor_of(copy);
    for (const uint8_t *at = map.next; (at = memchr(at, 0, map.end - at)); at++) {
        uint64_t block = heap->reserved.start + ((uint64_t)(at - map.next) << heap->segment_shift);
        g_array_append_val(blocks, block);
    }
    return blocks;
}
