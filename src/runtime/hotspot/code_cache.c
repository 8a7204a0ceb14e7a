#include "runtime/hotspot/code_cache.h"

#include "base/clock.h"
#include "runtime/hotspot/heaps.h"

enum {
    SHORTCUTS = 4096,
    MUCH_NEARER = 8
};

struct hotspot_code_cache {
    const struct hotspot_vm *vm;
    struct hotspot_methods *methods;
    struct runtime_process *process;
    struct hotspot_describer describer;

    struct hotspot_heaps heaps;
    struct hotspot_stubs stubs;
    struct range_map *codes;
    struct hotspot_blob *shortcuts[SHORTCUTS]; /* into `codes`, by a hash of the address */
    GPtrArray *recent;                         /* the codes that were asked for since the poll */
    uint64_t polled;
    bool has_interpreter, has_vm_ended;
    uint8_t *batch; /* room for HOTSPOT_MAX_BATCH headers */
};

struct hotspot_code_cache *hotspot_code_cache_create(const struct hotspot_vm *vm,
                                                     struct hotspot_methods *methods,
                                                     struct runtime_process *process,
                                                     struct hotspot_describer describer)
{
    g_autofree struct hotspot_code_cache *cache = g_new0(struct hotspot_code_cache, 1);
    if (!hotspot_heaps_init(&cache->heaps, vm))
        return NULL;
    cache->vm = vm;
    cache->methods = methods;
    cache->process = process;
    cache->describer = describer;
    cache->codes = range_map_create(image_retain, image_release);
    cache->recent = g_ptr_array_new_with_free_func(image_release);
    cache->batch = g_malloc(HOTSPOT_MAX_BATCH * hotspot_header_size(vm));
    return g_steal_pointer(&cache);
}

void hotspot_code_cache_destroy(struct hotspot_code_cache *cache)
{
    for (const struct range *range = range_map_next(cache->codes, 0); range;
         range = range_map_next(cache->codes, range->end))
        hotspot_blob_of(range->value)->cache = NULL;
    range_map_destroy(cache->codes);
    g_ptr_array_unref(cache->recent);
    hotspot_stubs_clear(&cache->stubs);
    g_free(cache->batch);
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

static struct hotspot_blob *add(struct hotspot_code_cache *cache,
                                const struct hotspot_header *header, uint64_t address,
                                uint64_t time)
{
    struct hotspot_blob *blob =
        hotspot_blob_create(cache->vm, cache->methods, &cache->stubs, header, address);
    if (!blob)
        return NULL;
    AUTO(code) code = blob->code;
    /* A method's name is good only if its code outlasted our reading it. */
    struct hotspot_header again;
    if (header->compile_id && (!hotspot_header_read(cache->vm, header->block, &again) ||
                               !hotspot_header_same(header, &again)))
        return NULL;
    code->origin.fetch = fetch;
    blob->cache = cache;
    blob->heap = hotspot_heap_at(&cache->heaps, header->block);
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

/* The piece at an address of a blob whose header has just been read, or NULL past its end. */
static struct hotspot_blob *hold(struct hotspot_code_cache *cache,
                                 const struct hotspot_header *header, uint64_t address,
                                 uint64_t time)
{
    if (address >= header->code.end)
        return NULL;
    struct hotspot_blob *blob = look_up(cache, address);
    if (!blob || !hotspot_header_same(&blob->header, header))
        blob = add(cache, header, address, time);
    if (blob)
        blob->checked = cache->polled;
    return blob;
}

/* Any piece of it may turn up in the last samples, when the VM can no longer be read. */
static void hold_interpreter(struct hotspot_code_cache *cache, const struct hotspot_header *header)
{
    cache->has_interpreter = true;
    struct hotspot_blob *blob;
    for (uint64_t at = header->code.start;
         (blob = hold(cache, header, at, cache->process->time));) {
        code_complete(blob->code, (struct memory){0});
        at = blob->code->address + blob->code->size;
    }
}

/* Only these are ever freed. */
static bool is_mortal(const struct hotspot_blob *blob)
{
    return blob->header.compile_id || blob->type == HOTSPOT_ADAPTER || blob->type == HOTSPOT_STUB;
}

static bool is_current(const struct hotspot_blob *blob, uint64_t time)
{
    return blob->checked >= MIN(blob->heap->changed, time) || !is_mortal(blob);
}

static struct hotspot_blob *keep(struct hotspot_code_cache *cache, struct hotspot_blob *blob)
{
    if (blob->checked >= blob->heap->changed)
        blob->checked = cache->polled;
    if (!blob->is_listed_as_recent && is_mortal(blob)) {
        blob->is_listed_as_recent = true;
        g_ptr_array_add(cache->recent, image_retain(blob->code));
    }
    return blob;
}

/*
 * Others may have come and gone in its place since we last saw it. If only the VM's end hides it,
 * we take it to have stayed, unless its class could unload.
 */
static struct hotspot_blob *recall(struct hotspot_code_cache *cache, struct hotspot_blob *lost)
{
    cache->has_vm_ended = cache->has_vm_ended || hotspot_has_ended(cache->vm);
    if (lost && lost->header.compile_id && (lost->may_unload || !cache->has_vm_ended))
        lost->tenure.until = lost->checked;
    return lost;
}

struct hotspot_blob *hotspot_code_cache_find(struct hotspot_code_cache *cache, uint64_t address)
{
    uint64_t time = cache->process->time;
    struct hotspot_blob *known = look_up(cache, address);
    if (known && is_current(known, time))
        return keep(cache, known);
    if (cache->has_vm_ended)
        return recall(cache, known);

    struct hotspot_header header;
    if (known && hotspot_header_read(cache->vm, known->header.block, &header) &&
        hotspot_header_same(&known->header, &header)) {
        known->checked = cache->polled;
        return keep(cache, known);
    }
    if (!read_header_around(cache, address, &header))
        return recall(cache, known);
    /* If it was replaced between two looks, the one that is much the nearer has the likelier frame.
     */
    bool is_replaced = known && !hotspot_header_same(&known->header, &header);
    uint64_t now = clock_now(), since_old = known ? time - known->checked : 0,
             until_new = now - time;
    if (is_replaced && since_old < until_new / MUCH_NEARER)
        return recall(cache, known);
    struct hotspot_blob *blob = hold(cache, &header, address, time);
    if (blob && is_replaced && header.compile_id && until_new > since_old / MUCH_NEARER)
        blob->tenure.from = now;
    if (blob && hotspot_blob_is_interpreter(blob) && !cache->has_interpreter)
        hold_interpreter(cache, &header);
    return blob ? keep(cache, blob) : NULL;
}

/* Reads headers into the batch, and returns how many. */
static size_t read_batch(struct hotspot_code_cache *cache, const uint64_t *blocks, size_t count)
{
    return hotspot_copy_each(cache->vm, blocks, count, hotspot_header_size(cache->vm),
                             cache->batch);
}

static bool parse_batched(const struct hotspot_code_cache *cache, const uint64_t *blocks,
                          size_t index, struct hotspot_header *header)
{
    size_t size = hotspot_header_size(cache->vm);
    struct cursor copy = cursor_over(cache->batch + index * size, size);
    return hotspot_header_parse(cache->vm, blocks[index], copy, header);
}

/* What was on the stacks just now will be again, and one system call can check it all. */
static void check_recent(struct hotspot_code_cache *cache)
{
    struct hotspot_blob *blobs[HOTSPOT_MAX_BATCH];
    uint64_t blocks[HOTSPOT_MAX_BATCH] = {0};
    size_t count = 0;
    for (size_t i = 0; i < cache->recent->len; i++) {
        struct hotspot_blob *blob = hotspot_blob_of(cache->recent->pdata[i]);
        blob->is_listed_as_recent = false;
        if (blob->checked < blob->heap->changed && count < HOTSPOT_MAX_BATCH) {
            blobs[count] = blob;
            blocks[count++] = blob->header.block;
        }
    }
    size_t copied = read_batch(cache, blocks, count);
    for (size_t i = 0; i < MIN(count, copied); i++) {
        struct hotspot_header header;
        if (parse_batched(cache, blocks, i, &header) &&
            hotspot_header_same(&blobs[i]->header, &header))
            blobs[i]->checked = cache->polled;
    }
    g_ptr_array_set_size(cache->recent, 0);
}

bool hotspot_code_cache_poll(struct hotspot_code_cache *cache, bool is_unloading, uint64_t now)
{
    cache->polled = now;
    bool has_changed = hotspot_heaps_poll(&cache->heaps, cache->vm, is_unloading, now);
    check_recent(cache);
    return has_changed;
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

static void publish_block(struct hotspot_code_cache *cache, const struct hotspot_header *header,
                          uint64_t load_time)
{
    struct hotspot_blob *blob;
    for (uint64_t address = header->code.start; (blob = hold(cache, header, address, load_time));) {
        address = blob->code->address + blob->code->size;
        if (!blob->is_padding)
            hotspot_code_cache_publish(cache, blob, load_time);
    }
}

/* Returns whether the whole heap could be read. */
static bool scan_heap(struct hotspot_code_cache *cache, const struct hotspot_heap *heap,
                      enum hotspot_scan scan, uint64_t load_time)
{
    g_autoptr(GArray) all = hotspot_heap_list(heap, cache->vm);
    uint64_t *blocks = (uint64_t *)all->data;
    size_t left = 0;
    for (size_t i = 0; i < all->len; i++)
        if (scan != HOTSPOT_SCAN_NEW_METHODS || !is_published_method(cache, blocks[i]))
            blocks[left++] = blocks[i];

    for (size_t count; (count = read_batch(cache, blocks, left)); blocks += count, left -= count) {
        for (size_t i = 0; i < count; i++) {
            struct hotspot_header header;
            if (parse_batched(cache, blocks, i, &header) && header.code.end <= heap->reserved.end &&
                (header.compile_id ? header.is_alive : scan == HOTSPOT_SCAN_EVERYTHING))
                publish_block(cache, &header, load_time);
        }
    }
    return all->len > 0 && left == 0;
}

static void retire_unseen(struct hotspot_code_cache *cache, const struct hotspot_heap *heap,
                          uint64_t time)
{
    const struct range *range;
    for (uint64_t at = heap->reserved.start;
         (range = range_map_next(cache->codes, at)) && range->start < heap->reserved.end;) {
        const struct hotspot_blob *blob = hotspot_blob_of(range->value);
        at = range->end;
        if (blob->header.compile_id && blob->checked < cache->polled)
            forget(cache, blob->header.code, time);
    }
}

void hotspot_code_cache_scan(struct hotspot_code_cache *cache, enum hotspot_scan scan,
                             uint64_t load_time)
{
    for (size_t i = 0; i < cache->heaps.count; i++)
        if (scan_heap(cache, &cache->heaps.each[i], scan, load_time) &&
            scan != HOTSPOT_SCAN_NEW_METHODS)
            retire_unseen(cache, &cache->heaps.each[i], load_time);
}
