#include "runtime/hotspot/allocations/allocations.h"

#include "runtime/hotspot/allocations/heap_sampler.h"
#include "runtime/hotspot/vm/objects.h"

enum {
    MOST_CLASSES = 1 << 16,
    LARGEST_FRAME = 4096,
};

struct java_allocations {
    struct allocation_sampler sampler;
    struct heap_sampler heap;
    GHashTable *names; /* by Klass, for the samples that are read after the VM has ended */
};

static uint64_t set_interval(struct allocation_sampler *sampler, uint64_t bytes, GError **error)
{
    struct java_allocations *java = (struct java_allocations *)sampler;
    uint64_t interval = heap_sampler_set_interval(&java->heap, bytes, error);
    sampler->first_interval = java->heap.first_interval;
    return interval;
}

static const char *name_class(struct java_allocations *java, uint64_t class)
{
    if (g_hash_table_size(java->names) >= MOST_CLASSES)
        g_hash_table_remove_all(java->names);
    char *name = hotspot_read_class_name(java->heap.vm, class);
    if (name)
        g_hash_table_insert(java->names, (void *)class, name);
    return g_hash_table_lookup(java->names, (void *)class);
}

/*
 * The object may have moved by now. But the caller of MemAllocator::allocate() has that allocator
 * in its frame: a vtable, in JDK 11 the heap, then the thread, the Klass, and the size in words.
 */
static void find_allocator(struct java_allocations *java, const struct unwind_walk *walk,
                           const struct unwind_frame *caller, uint64_t thread,
                           struct allocation *found)
{
    bool has_heap = java->heap.symbols.is_enabled;
    uint64_t end = MIN(caller[1].sp, caller->sp + LARGEST_FRAME);
    for (uint64_t slot = caller->sp; slot < end && !found->class; slot += sizeof slot) {
        uint64_t words[4] = {0};
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            unwind_glance(walk, slot + (i + (i > 0 && has_heap)) * sizeof slot, &words[i]);
        if (words[1] != thread || words[0] - java->heap.vm->bias > INT32_MAX ||
            words[3] - 1 > UINT32_MAX)
            continue;
        found->class = name_class(java, words[2]);
        found->size = words[3] * sizeof slot;
    }
}

static struct allocation read_hit(struct allocation_sampler *sampler,
                                  const struct registers *registers, const struct unwind_walk *walk)
{
    struct java_allocations *java = (struct java_allocations *)sampler;
    struct elf_image *library = java->heap.vm->library;
    const struct unwind_frame *frames = (const struct unwind_frame *)walk->frames->data;
    struct allocation found = {0};
    size_t count = 0;
    while (count < walk->frames->len && frames[count].image == &library->image)
        count++;
    for (size_t i = 0; i < count && i + 2 < walk->frames->len && !found.size; i++) {
        if (elf_image_function_start(library, frames[i].address) != java->heap.symbols.allocate)
            continue;
        find_allocator(java, walk, &frames[i + 1], arch_argument(walk->arch, registers, 0), &found);
        found.own_frames = i + 1;
    }
    /* What the VM allocates for its own ends keeps its frames, but for the allocator's. */
    if (count < walk->frames->len && code_of(frames[count].image))
        found.own_frames = count;
    return found;
}

struct allocation_sampler *hotspot_allocations_create(const struct hotspot_vm *vm, GError **error)
{
    struct java_allocations java = {.heap.vm = vm};
    if (!heap_sampler_find_symbols(vm->library, &java.heap.symbols, error))
        return NULL;
    java.sampler =
        (struct allocation_sampler){vm->bias + java.heap.symbols.post, 0, set_interval, read_hit};
    java.names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return g_memdup2(&java, sizeof java);
}

void hotspot_allocations_destroy(struct allocation_sampler *sampler, bool runs_on)
{
    struct java_allocations *java = (struct java_allocations *)sampler;
    if (runs_on)
        heap_sampler_set_interval(&java->heap, 0, NULL);
    g_hash_table_unref(java->names);
    g_free(java);
}
