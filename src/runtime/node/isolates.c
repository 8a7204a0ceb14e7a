#include "runtime/node/isolates.h"

#include "base/containers/each.h"

#define START_INTERVAL (3 * MILLISECOND)

enum {
    MOST_ISOLATES = 1024,
    FEW_SEARCHES = 30,
    MOST_SEARCHED_MAPPINGS = 512, /* a heap's pages lie at random among them */
    SEARCH_PARTS = 50,
    LISTING_PARTS = 2,
};

static void destroy_isolate(void *pointer)
{
    struct v8_isolate *isolate = pointer;
    v8_code_cache_destroy(isolate->cache);
    v8_heap_destroy(isolate->heap);
    g_free(isolate->name);
    g_free(isolate);
}

void v8_isolates_init(struct v8_isolates *isolates, const struct v8 *v8)
{
    *isolates = (struct v8_isolates){v8, .all = g_ptr_array_new_with_free_func(destroy_isolate)};
}

void v8_isolates_clear(struct v8_isolates *isolates)
{
    g_ptr_array_unref(isolates->all);
    g_clear_pointer(&isolates->builtins, v8_builtins_destroy);
}

/* This scans the engine's file, and where it fails each sample would have it done again. */
static void find_builtins(struct v8_isolates *isolates, struct v8_heap *heap)
{
    if (!time_share_begin(&isolates->builtin_searches, SEARCH_PARTS * SECOND))
        return;
    isolates->builtins = v8_builtins_create(heap);
    time_share_end(&isolates->builtin_searches, SEARCH_PARTS);
}

static struct v8_isolate *add(struct v8_isolates *isolates, uint64_t address)
{
    struct v8_heap *heap = v8_heap_create(isolates->v8, address);
    if (heap && v8_heap_find_roots(heap) && !isolates->builtins)
        find_builtins(isolates, heap);
    if (!heap || !heap->script_list || !isolates->builtins) {
        g_clear_pointer(&heap, v8_heap_destroy);
        return NULL;
    }
    v8_builtins_cover_isolate(isolates->builtins, heap);
    struct v8_isolate *isolate = g_new(struct v8_isolate, 1);
    *isolate = (struct v8_isolate){heap, .cache = v8_code_cache_create(heap)};
    g_ptr_array_add(isolates->all, isolate);
    return isolate;
}

static struct v8_isolate *with_heap(struct v8_isolates *isolates, uint64_t heap)
{
    for (size_t i = 0; heap && i < isolates->all->len; i++) {
        struct v8_isolate *isolate = isolates->all->pdata[i];
        if (isolate->heap->address == heap && !isolate->heap->has_ended)
            return isolate;
    }
    return heap && isolates->all->len < MOST_ISOLATES ? add(isolates, heap) : NULL;
}

static void search_mappings(struct v8_isolates *isolates, const GArray *mappings)
{
    size_t searched = 0;
    uint64_t refused = 0;
    FOR_EACH_IN (mappings, struct map_entry, mapping) {
        if (map_entry_is_file(mapping) ||
            (!mapping->executable &&
             (mapping->start % V8_PAGE_SIZE || searched++ >= MOST_SEARCHED_MAPPINGS)))
            continue;
        uint64_t heap = v8_heap_of_page(isolates->v8, mapping->start);
        if (heap && heap != refused && !with_heap(isolates, heap))
            refused = heap;
    }
}

/* V8 has surely started once there is generated code. */
static bool has_generated_code(const GArray *mappings)
{
    FOR_EACH_IN (mappings, struct map_entry, mapping)
        if (mapping->executable && !map_entry_is_file(mapping) && mapping->path[0] != '[')
            return true;
    return false;
}

void v8_isolates_search(struct v8_isolates *isolates)
{
    if (clock_now() < isolates->next_search || !time_share_begin(&isolates->searches, SECOND))
        return;
    size_t known = isolates->all->len;
    g_autoptr(GArray) mappings = maps_read(isolates->v8->process->target.pid);
    search_mappings(isolates, mappings);
    if (isolates->all->len > known)
        return;
    isolates->failed_searches += !isolates->builtins && has_generated_code(mappings);
    /* Searches fail while V8 starts, and no name can be read until one succeeds. */
    bool is_starting = !isolates->builtins && !v8_isolates_are_missed(isolates);
    if (is_starting)
        isolates->next_search = clock_now() + START_INTERVAL;
    else
        time_share_end(&isolates->searches, SEARCH_PARTS);
}

bool v8_isolates_are_missed(const struct v8_isolates *isolates)
{
    return !isolates->builtins && isolates->failed_searches > FEW_SEARCHES;
}

void v8_isolates_list_code(struct v8_isolates *isolates, uint64_t load_time)
{
    g_autoptr(GArray) mappings = maps_read(isolates->v8->process->target.pid);
    search_mappings(isolates, mappings);
    if (isolates->builtins)
        v8_builtins_publish_all(isolates->builtins);
    for (size_t i = 0; i < isolates->all->len; i++) {
        struct v8_isolate *isolate = isolates->all->pdata[i];
        v8_code_cache_list(isolate->cache, mappings, load_time);
    }
}

static void list_new_code(struct v8_isolates *isolates)
{
    const struct runtime_process *process = isolates->v8->process;
    if (!time_share_begin(&isolates->listings, 0))
        return;
    bool is_first = process->was_running && !isolates->listings.paid_until;
    v8_isolates_list_code(isolates, is_first ? 0 : process->time);

    time_share_end(&isolates->listings, LISTING_PARTS);
}

void v8_isolates_poll(struct v8_isolates *isolates)
{
    const struct runtime_process *process = isolates->v8->process;
    for (size_t i = isolates->all->len; i-- > 0;) {
        struct v8_isolate *isolate = isolates->all->pdata[i];
        v8_heap_poll(isolate->heap);
        v8_code_cache_trim(isolate->cache);
        /* By then its last samples have been unwound. */
        if (isolate->heap->has_ended && process->time > isolate->heap->ended_by)
            g_ptr_array_remove_index(isolates->all, i);
    }
    if (!isolates->builtins)
        v8_isolates_search(isolates);
    if (runtime_options(process->host)->wants_all_code)
        list_new_code(isolates);
}

struct v8_isolate *v8_isolates_of_thread(const struct v8_isolates *isolates, pid_t tid)
{
    for (size_t i = isolates->all->len; i-- > 0;)
        if (((const struct v8_isolate *)isolates->all->pdata[i])->tid == tid)
            return isolates->all->pdata[i];
    return NULL;
}

/* A worker's heap may get the address of one that has gone, before a poll has noticed that. */
static bool has_lost_its_thread(const struct v8_isolates *isolates,
                                const struct v8_isolate *isolate)
{
    g_autofree char *name = target_thread_name(isolates->v8->process->target.pid, isolate->tid);
    return !name;
}

static void assign(const struct v8_isolates *isolates, struct v8_isolate *isolate, pid_t tid)
{
    if (isolate->tid || runtime_options(isolates->v8->process->host)->is_snapshot)
        v8_heap_unwatch(isolate->heap);
    else
        v8_heap_watch(isolate->heap, tid);
    isolate->tid = tid;
}

struct v8_isolate *v8_isolates_find(struct v8_isolates *isolates, pid_t tid, uint64_t address)
{
    struct v8_isolate *usual = v8_isolates_of_thread(isolates, tid);
    if (usual && (usual->heap->has_ended || v8_code_cache_knows(usual->cache, address)))
        return usual;
    uint64_t heap = v8_heap_of_page(isolates->v8, address);
    struct v8_isolate *owner = with_heap(isolates, heap);
    if (owner && owner->tid && owner->tid != tid && has_lost_its_thread(isolates, owner)) {
        v8_heap_end(owner->heap);
        owner = with_heap(isolates, heap);
    }
    if (owner && owner->tid != tid)
        assign(isolates, owner, tid);
    return owner ?: usual;
}
