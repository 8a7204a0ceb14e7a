#include "runtime/hotspot/code/code_cache.h"

#include "base/clock.h"

#define LONGEST_SWEEP (2 * SECOND)

enum {
    SHORTCUTS = 4096
};

struct hotspot_code_cache {
    const struct hotspot_vm *vm;
    struct hotspot_history *history;
    struct hotspot_methods *methods;
    struct runtime_process *process;
    struct hotspot_describer describer;

    struct hotspot_heaps heaps;
    uint64_t heaps_version; /* when last asked whether they have changed */
    struct hotspot_inventory inventory;
    struct hotspot_stubs stubs;
    struct range_map *codes;
    struct hotspot_blob *shortcuts[SHORTCUTS]; /* into `codes`, by a hash of the address */
    bool has_interpreter;
};

struct hotspot_code_cache *hotspot_code_cache_create(const struct hotspot_vm *vm,
                                                     struct hotspot_history *history,
                                                     struct hotspot_methods *methods,
                                                     struct runtime_process *process,
                                                     struct hotspot_describer describer)
{
    g_autofree struct hotspot_code_cache *cache = g_new0(struct hotspot_code_cache, 1);
    if (!hotspot_heaps_init(&cache->heaps, vm))
        return NULL;
    cache->vm = vm;
    cache->history = history;
    cache->methods = methods;
    cache->process = process;
    cache->describer = describer;
    cache->codes = range_map_create(image_retain, image_release);
    return g_steal_pointer(&cache);
}

void hotspot_code_cache_destroy(struct hotspot_code_cache *cache)
{
    for (const struct range *range = range_map_next(cache->codes, 0); range;
         range = range_map_next(cache->codes, range->end))
        hotspot_blob_of(range->value)->cache = NULL;
    range_map_destroy(cache->codes);
    hotspot_inventory_clear(&cache->inventory);
    hotspot_stubs_clear(&cache->stubs);
    g_free(cache);
}

bool hotspot_code_cache_holds(const struct hotspot_code_cache *cache, uint64_t address)
{
    return hotspot_heap_at(&cache->heaps, address) != NULL;
}

/* Drops each blob that has code in the range. */
static void forget(struct hotspot_code_cache *cache, struct extent extent, uint64_t time)
{
    const struct range *range;
    while ((range = range_map_next(cache->codes, extent.start)) && range->start < extent.end) {
        struct code *code = image_retain(range->value);
        g_ptr_array_add(cache->process->space.displaced, code);
        range_map_remove(cache->codes, code->address, code->address + code->size);
        hotspot_blob_of(code)->cache = NULL;
        if (hotspot_blob_of(code)->is_published)
            runtime_retire(cache->process, code->address, code->address + code->size, time);
        memset(cache->shortcuts, 0, sizeof cache->shortcuts);
    }
}

static void fetch(struct code *code)
{
    struct hotspot_blob *blob = hotspot_blob_of(code);
    if (blob->cache)
        blob->cache->describer.describe(blob->cache->describer.context, blob);
}

/* A header, and when it was there. */
struct sighting {
    struct hotspot_header header;
    uint64_t time;
};

static struct hotspot_blob *add(struct hotspot_code_cache *cache, const struct sighting *sighting,
                                uint64_t address, uint64_t time)
{
    const struct hotspot_header *header = &sighting->header;
    uint64_t now = clock_now();
    struct hotspot_blob *blob = hotspot_blob_create(cache->vm, cache->methods, &cache->stubs,
                                                    header, address, sighting->time);
    if (!blob)
        return NULL;
    AUTO(code) code = blob->code;
    /* A method's name is good only if its code outlasted our reading it. */
    if (header->compile_id && !hotspot_header_is_unchanged(cache->vm, header))
        return NULL;
    code->origin.fetch = fetch;
    blob->cache = cache;
    blob->presence.first_seen =
        MIN(now, hotspot_inventory_first_seen(&cache->inventory, &cache->heaps, header));
    forget(cache, (struct extent){code->address, code->address + code->size}, time);
    range_map_insert(cache->codes, code->address, code->address + code->size, code);
    return blob;
}

static bool read_header_around(struct hotspot_code_cache *cache, uint64_t address,
                               struct hotspot_header *header)
{
    const struct hotspot_heap *heap = hotspot_heap_at(&cache->heaps, address);
    uint64_t block = heap ? hotspot_heap_block(heap, cache->vm, address) : 0;
    return block && hotspot_header_read(cache->vm, block, header) &&
           address >= header->code.start && address < header->code.end &&
           header->code.end <= heap->reserved.end;
}

static struct hotspot_blob *look_up(struct hotspot_code_cache *cache, uint64_t address)
{
    struct hotspot_blob **shortcut = &cache->shortcuts[id_table_hash(address, 0) % SHORTCUTS];
    if (*shortcut && address - (*shortcut)->code->address < (*shortcut)->code->size)
        return *shortcut;
    const struct range *range = range_map_find(cache->codes, address);
    return range ? *shortcut = hotspot_blob_of(range->value) : NULL;
}

/* The piece at an address of a blob that has just been seen, or NULL past its end. */
static struct hotspot_blob *hold(struct hotspot_code_cache *cache, const struct sighting *sighting,
                                 uint64_t address, uint64_t time)
{
    if (address >= sighting->header.code.end)
        return NULL;
    struct hotspot_blob *blob = look_up(cache, address);
    if (!blob || !hotspot_header_same(&blob->header, &sighting->header))
        blob = add(cache, sighting, address, time);
    if (blob)
        blob->presence.last_seen = sighting->time;
    return blob;
}

/* Any piece of it may turn up in the last samples, when the VM can no longer be read. */
static void hold_interpreter(struct hotspot_code_cache *cache, const struct sighting *sighting)
{
    cache->has_interpreter = true;
    struct hotspot_blob *blob;
    for (uint64_t at = sighting->header.code.start;
         (blob = hold(cache, sighting, at, cache->process->time));) {
        code_complete(blob->code, (struct memory){0});
        at = blob->code->address + blob->code->size;
    }
}

static bool has_stayed(const struct hotspot_code_cache *cache, const struct hotspot_blob *blob,
                       uint64_t time)
{
    bool is_mortal = !blob->is_original && blob->type != HOTSPOT_DISPATCH;
    return !is_mortal ||
           hotspot_history_has_stayed(cache->history, HOTSPOT_UNTIL_SWEPT, &blob->presence, time);
}

bool hotspot_code_cache_proves(struct hotspot_code_cache *cache, const struct hotspot_blob *blob,
                               uint64_t time)
{
    return blob->is_original ||
           (has_stayed(cache, blob, time) &&
            hotspot_history_had_come(cache->history, HOTSPOT_UNTIL_SWEPT, &blob->presence, time));
}

struct hotspot_blob *hotspot_code_cache_find(struct hotspot_code_cache *cache, uint64_t address)
{
    uint64_t time = cache->process->time;
    struct hotspot_blob *known = look_up(cache, address);
    if ((known && has_stayed(cache, known, time)) || hotspot_history_has_ended(cache->history))
        return known;

    struct sighting sighting = {.time = clock_now()};
    bool is_same = known && hotspot_header_read(cache->vm, known->header.block, &sighting.header) &&
                   hotspot_header_same(&known->header, &sighting.header);
    if (!is_same && !read_header_around(cache, address, &sighting.header))
        return known;
    struct hotspot_blob *blob = hold(cache, &sighting, address, time);
    if (blob && hotspot_blob_is_interpreter(blob) && !cache->has_interpreter)
        hold_interpreter(cache, &sighting);
    return blob;
}

void hotspot_code_cache_poll(struct hotspot_code_cache *cache,
                             struct hotspot_inventory_listener listener)
{
    hotspot_inventory_update(&cache->inventory, cache->vm, &cache->heaps, listener);
}

struct hotspot_blob *hotspot_code_cache_adopt(struct hotspot_code_cache *cache,
                                              const struct hotspot_header *header, uint64_t time,
                                              uint64_t load_time)
{
    const struct hotspot_heap *heap = hotspot_heap_at(&cache->heaps, header->block);
    if (!heap || header->code.end > heap->reserved.end)
        return NULL;
    struct hotspot_blob *blob =
        hold(cache, &(struct sighting){*header, time}, header->code.start, cache->process->time);
    if (blob && !blob->is_published) {
        blob->is_published = true;
        blob->code->load_time = load_time;
        runtime_publish_early(cache->process, blob->code);
    }
    return blob;
}

bool hotspot_code_cache_would_displace(const struct hotspot_code_cache *cache,
                                       const struct hotspot_header *header)
{
    const struct range *range = range_map_next(cache->codes, header->code.start);
    return range && range->start < header->code.end &&
           !hotspot_header_same(&hotspot_blob_of(range->value)->header, header);
}

void hotspot_code_cache_release(struct hotspot_code_cache *cache, uint64_t block,
                                uint32_t compile_id, uint64_t time)
{
    hotspot_inventory_free(&cache->inventory, &cache->heaps, block);
    const struct range *range = range_map_next(cache->codes, block);
    const struct hotspot_blob *blob = range ? hotspot_blob_of(range->value) : NULL;
    if (blob && blob->header.compile_id == compile_id)
        forget(cache, blob->header.code, time);
}

bool hotspot_code_cache_has_changed(struct hotspot_code_cache *cache)
{
    uint64_t known = cache->heaps_version, now = clock_now();
    cache->heaps_version = hotspot_heaps_poll(&cache->heaps, cache->vm);
    return cache->heaps_version != known ||
           hotspot_history_may_free(cache->history, HOTSPOT_UNTIL_SWEPT,
                                    now - MIN(now, LONGEST_SWEEP), now);
}

void hotspot_code_cache_publish(struct hotspot_code_cache *cache, struct hotspot_blob *blob,
                                uint64_t load_time)
{
    if (blob->is_published)
        return;
    blob->is_published = true;
    blob->code->load_time = load_time;
    runtime_publish(cache->process, blob->code);
}

static bool is_published_method(const struct hotspot_code_cache *cache, uint64_t block)
{
    const struct range *range = range_map_next(cache->codes, block);
    const struct hotspot_blob *blob = range ? hotspot_blob_of(range->value) : NULL;
    return blob && blob->header.block == block && blob->is_published;
}

struct heap_scan {
    struct hotspot_code_cache *cache;
    const struct hotspot_heap *heap;
    enum hotspot_scan scan;
    uint64_t began, load_time;
};

static void publish_block(void *context, G_GNUC_UNUSED size_t index,
                          const struct hotspot_header *header)
{
    const struct heap_scan *scan = context;
    if (header->code.end > scan->heap->reserved.end ||
        !(header->compile_id ? header->is_alive : scan->scan == HOTSPOT_SCAN_EVERYTHING))
        return;
    const struct sighting sighting = {*header, scan->began};
    struct hotspot_blob *blob;
    for (uint64_t address = header->code.start;
         (blob = hold(scan->cache, &sighting, address, scan->load_time));) {
        address = blob->code->address + blob->code->size;
        if (!blob->is_padding)
            hotspot_code_cache_publish(scan->cache, blob, scan->load_time);
    }
}

/* Returns whether the whole heap could be read. */
static bool scan_heap(struct heap_scan *scan)
{
    const struct hotspot_vm *vm = scan->cache->vm;
    g_autoptr(GArray) all = hotspot_heap_list(scan->heap, vm);
    uint64_t *blocks = (uint64_t *)all->data;
    size_t count = 0;
    for (size_t i = 0; i < all->len; i++)
        if (scan->scan != HOTSPOT_SCAN_NEW_METHODS || !is_published_method(scan->cache, blocks[i]))
            blocks[count++] = blocks[i];
    return all->len > 0 && hotspot_header_read_each(vm, blocks, count, publish_block, scan);
}

static void retire_unseen(const struct heap_scan *scan)
{
    const struct extent reserved = scan->heap->reserved;
    const struct range *range;
    for (uint64_t at = reserved.start;
         (range = range_map_next(scan->cache->codes, at)) && range->start < reserved.end;) {
        const struct hotspot_blob *blob = hotspot_blob_of(range->value);
        at = range->end;
        if (blob->header.compile_id && blob->presence.last_seen < scan->began)
            forget(scan->cache, blob->header.code, scan->load_time);
    }
}

void hotspot_code_cache_scan(struct hotspot_code_cache *cache, enum hotspot_scan scan,
                             uint64_t load_time)
{
    for (size_t i = 0; i < cache->heaps.count; i++) {
        struct heap_scan heap_scan = {cache, &cache->heaps.each[i], scan, clock_now(), load_time};
        if (scan_heap(&heap_scan) && scan != HOTSPOT_SCAN_NEW_METHODS)
            retire_unseen(&heap_scan);
    }
}
