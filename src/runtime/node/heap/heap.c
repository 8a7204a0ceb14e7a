#include "runtime/node/heap/heap.h"

#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/containers/each.h"
#include "base/containers/search.h"
#include "base/files/file.h"
#include "target/watchpoint.h"

/* A watchpoint slows each switch of threads, and the last samples of a longer run are few. */
#define WATCH_TIME (3 * SECOND)

enum {
    PAGE_METADATA = 8,
    METADATA_PAGE = 8,
    PAGE_IS_BEING_MARKED = 1 << 1, /* a flag: V8's POINTERS_TO_HERE_ARE_INTERESTING */
    HEAD_WORDS = 128,              /* of a heap, among which are those that we look for */
    LARGEST_TABLES = 256 << 10,
    LIST_LENGTH = 16,
    LIST_DATA = 24,
    MAX_PERIODS = 1 << 14,
    MOST_SCRIPTS = 1 << 23,
};

enum gc_state {
    NOT_IN_GC = 0,
    MARK_COMPACT = 2,
    TEAR_DOWN = 4,
};

/* The fields of a heap from its count of full collections on. */
struct counts {
    uint32_t full, all;
    uint32_t ineffective, padding;
    uint64_t random_region; /* a multiple of 4 GiB */
    uint32_t unmapped_index;
};

/* The counts were these from the end of one poll until the start of the same or a later one. */
struct period {
    uint64_t start, end;
    uint32_t epoch, collections; /* that had ended */
};

uint64_t v8_heap_of_page(const struct v8 *v8, uint64_t address)
{
    const struct v8_release *release = &v8->layout->release;
    uint64_t page = address - address % V8_PAGE_SIZE, header = page;
    if (release->has_page_metadata) {
        header = v8_word(v8, page + PAGE_METADATA);
        if (header % V8_WORD || v8_word(v8, header + METADATA_PAGE) != page)
            return 0;
    }
    uint64_t heap = v8_word(v8, header + release->page_heap);
    return heap % V8_WORD ? 0 : heap;
}

static bool read_counts(const struct v8_heap *heap, uint32_t *state, struct counts *counts)
{
    const struct v8_release *release = &heap->v8->layout->release;
    uint8_t bytes[UINT8_MAX + sizeof *counts];
    if (!target_read(&heap->v8->process->target, heap->anchor, bytes,
                     release->gc_count + sizeof *counts))
        return false;
    memcpy(state, bytes + release->gc_state, sizeof *state);
    memcpy(counts, bytes + release->gc_count, sizeof *counts);
    const uint32_t unmapped_pages = 128;
    uint64_t local_heap;
    memcpy(&local_heap, bytes, sizeof local_heap);
    counts->random_region ^= local_heap << 32;
    return *state < TEAR_DOWN && local_heap && counts->full <= counts->all &&
           (uint32_t)counts->random_region == 0 && counts->unmapped_index < unmapped_pages;
}

/* A heap is part of its isolate and points at it. Its spaces and its LocalHeap point back at it. */
static bool find_fields(struct v8_heap *heap)
{
    const unsigned fewest_spaces = 8;
    unsigned spaces = 0;
    for (uint64_t slot = heap->address; slot < heap->address + HEAD_WORDS * V8_WORD;
         slot += V8_WORD) {
        uint64_t word = v8_word(heap->v8, slot);
        if (word % V8_WORD || word < V8_PAGE_SIZE)
            continue;
        if (!heap->isolate) {
            heap->isolate = heap->address - word - 1 < LARGEST_TABLES ? word : 0;
        } else if (spaces >= fewest_spaces && v8_word(heap->v8, word) == heap->address) {
            heap->anchor = slot;
            return true;
        } else {
            spaces += v8_word(heap->v8, word + V8_WORD) == heap->address;
        }
    }
    return false;
}

struct v8_heap *v8_heap_create(const struct v8 *v8, uint64_t address)
{
    g_autofree struct v8_heap *heap = g_new(struct v8_heap, 1);
    *heap = (struct v8_heap){v8, address, .watchpoint = -1};
    uint32_t state;
    struct counts counts;
    if (!find_fields(heap) || !read_counts(heap, &state, &counts))
        return NULL;
    heap->birthmark = counts.random_region;
    heap->periods = g_array_set_size(g_array_new(false, true, sizeof(struct period)), 1);
    v8_heap_poll(heap);
    return g_steal_pointer(&heap);
}

void v8_heap_destroy(struct v8_heap *heap)
{
    v8_heap_unwatch(heap);
    g_array_unref(heap->periods);
    id_table_clear(&heap->live_scripts);
    g_free(heap);
}

static struct period *period_at(const struct v8_heap *heap, size_t index)
{
    return &g_array_index(heap->periods, struct period, index);
}

/* V8 sets the state a little before it counts the collection, and moves nothing until then. */
static uint32_t epoch_of(const struct v8_heap *heap, uint32_t state, const struct counts *counts)
{
    uint32_t after = 2 * counts->full;
    bool is_next =
        after == heap->epoch || (after == heap->epoch + 1 && counts->all != heap->collections);
    return state == MARK_COMPACT && !is_next ? after - 1 : after;
}

void v8_heap_watch(struct v8_heap *heap, pid_t tid)
{
    heap->watchpoint = watchpoint_open(tid, heap->anchor + heap->v8->layout->release.gc_count);
    heap->watched_until = clock_now() + WATCH_TIME;
    uint32_t state;
    struct counts counts;
    if (read_counts(heap, &state, &counts) && counts.random_region == heap->birthmark)
        heap->watched_from = counts.full;
    else
        v8_heap_unwatch(heap);
}

void v8_heap_unwatch(struct v8_heap *heap)
{
    file_close(&heap->watchpoint);
}

void v8_heap_end(struct v8_heap *heap)
{
    heap->has_ended = true;
    heap->ended_by = clock_now();
    int64_t watched = heap->watchpoint < 0 ? -1 : watchpoint_count(heap->watchpoint);
    if (watched >= 0 && 2 * (heap->watched_from + watched) == heap->epoch)
        period_at(heap, heap->periods->len - 1)->end = UINT64_MAX;
    v8_heap_unwatch(heap);
}

void v8_heap_poll(struct v8_heap *heap)
{
    uint64_t began = clock_now();
    uint32_t state;
    struct counts counts;
    if (heap->has_ended)
        return;
    if (!read_counts(heap, &state, &counts) || counts.random_region != heap->birthmark ||
        2 * counts.full < heap->epoch) {
        v8_heap_end(heap);
        return;
    }
    if (began > heap->watched_until)
        v8_heap_unwatch(heap);
    uint32_t epoch = epoch_of(heap, state, &counts);
    heap->collections = counts.all;
    heap->read_at = began;
    uint32_t ended = counts.all - (state != NOT_IN_GC && counts.all > 0);
    struct period *latest = period_at(heap, heap->periods->len - 1);
    if (epoch == heap->epoch && ended == latest->collections) {
        latest->end = began;
        return;
    }
    if (epoch != heap->epoch) {
        heap->epoch = epoch;
        id_table_clear(&heap->live_scripts);
        remote_memory_forget(heap->v8->process->memory);
    }
    if (heap->periods->len == MAX_PERIODS)
        g_array_remove_range(heap->periods, 1, MAX_PERIODS / 2);
    g_array_append_vals(heap->periods, &(struct period){clock_now(), began, epoch, ended}, 1);
}

bool v8_heap_has_held_still(struct v8_heap *heap)
{
    uint32_t before = heap->epoch;
    v8_heap_poll(heap);
    return !heap->has_ended && heap->epoch == before;
}

struct v8_epochs v8_heap_epochs_at(struct v8_heap *heap, uint64_t time)
{
    if (time > heap->read_at && !heap->has_ended) {
        remote_memory_forget(heap->v8->process->memory);
        v8_heap_poll(heap);
    }
    size_t count = heap->periods->len;
    size_t begun = SEARCH_COUNT(count, i, period_at(heap, i)->start <= time);
    size_t over = SEARCH_COUNT(count, i, period_at(heap, i)->end < time);
    return (struct v8_epochs){period_at(heap, begun - 1)->epoch,
                              over < count ? period_at(heap, over)->epoch : V8_EPOCH_UNKNOWN,
                              period_at(heap, begun - 1)->collections};
}

GBytes *v8_heap_copy_tables(const struct v8_heap *heap)
{
    return v8_copy(heap->v8, heap->isolate, heap->address - heap->isolate);
}

static uint32_t list_length(const struct v8 *v8, uint64_t list)
{
    return MAX(v8_smi(v8_field(v8, list, LIST_LENGTH)), 0);
}

static GArray *list_items(const struct v8 *v8, uint64_t list, uint32_t limit)
{
    return v8_referents(v8, list - 1 + LIST_DATA, MIN(list_length(v8, list), limit));
}

static bool is_script_list(const struct v8 *v8, uint64_t list)
{
    const uint32_t enough = 64;
    g_autoptr(GArray) items = list_items(v8, list, enough);
    return items->len > 0 && v8_is(v8, g_array_index(items, uint64_t, 0), v8->layout->types.script);
}

bool v8_heap_find_roots(struct v8_heap *heap)
{
    if (heap->script_list && heap->code_map)
        return true;
    const struct v8 *v8 = heap->v8;
    const struct v8_types *types = &v8->layout->types;
    uint16_t code_type = types->instruction_stream < 0 ? types->code : types->instruction_stream;
    g_autoptr(GBytes) tables = v8_heap_copy_tables(heap);
    struct cursor words = cursor_of(tables);
    for (uint64_t slot = heap->isolate; cursor_left(&words); slot += V8_WORD) {
        uint64_t root = cursor_u64(&words);
        int32_t type = v8_type(v8, root);
        if (type == types->map && (uint16_t)v8_field32(v8, root, V8_MAP_TYPE) == code_type)
            heap->code_map = root;
        if (type == types->weak_list && heap->code_map && is_script_list(v8, root)) {
            heap->script_list = slot;
            return true;
        }
    }
    return false;
}

GArray *v8_heap_scripts(const struct v8_heap *heap)
{
    return list_items(heap->v8, v8_word(heap->v8, heap->script_list), MOST_SCRIPTS);
}

/* The newest first, since the older ones have mostly been asked for. */
bool v8_heap_has_script(struct v8_heap *heap, uint64_t script)
{
    if (id_table_get(&heap->live_scripts, script, 0))
        return true;
    const uint32_t block = 4096;
    uint64_t list = v8_word(heap->v8, heap->script_list);
    for (uint32_t end = MIN(list_length(heap->v8, list), MOST_SCRIPTS), start; end > 0;
         end = start) {
        start = end - MIN(end, block);
        g_autoptr(GArray) items =
            v8_referents(heap->v8, list - 1 + LIST_DATA + (uint64_t)start * V8_WORD, end - start);
        FOR_EACH_IN (items, uint64_t, item)
            if (*item == script) {
                *id_table_slot(&heap->live_scripts, script, 0) = 1;
                return true;
            }
    }
    return false;
}

bool v8_heap_is_collecting(struct v8_heap *heap, uint64_t address)
{
    uint32_t state;
    struct counts counts;
    uint64_t flags;
    /* The flags lead the header, except while its size did. */
    uint64_t at =
        address - address % V8_PAGE_SIZE + (heap->v8->layout->version < 1204 ? V8_WORD : 0);
    return !target_read(&heap->v8->process->target, at, &flags, sizeof flags) ||
           flags & PAGE_IS_BEING_MARKED || !read_counts(heap, &state, &counts) ||
           state == MARK_COMPACT;
}
