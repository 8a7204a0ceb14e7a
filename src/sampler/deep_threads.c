#include "sampler/deep_threads.h"

#include "arch/arch.h"
#include "base/lock.h"

enum {
    GROWTH = 4, /* a stack pointer so many times deeper than any before may be on another stack */
    SMALLEST_CAPTURE = 64 << 10,
};

static bool is_home(struct stack_extent extent, uint64_t sp)
{
    return extent.root - sp <= MIN(GROWTH * (extent.root - extent.low), DEEP_LARGEST_CAPTURE);
}

/* Another stack, such as a coroutine's, is taken to be as deep as the known one. */
static size_t size_from(struct stack_extent extent, uint64_t sp)
{
    if (is_home(extent, sp))
        return extent.root - sp;
    return extent.has_other ? SMALLEST_CAPTURE : MAX(extent.root - extent.low, SMALLEST_CAPTURE);
}

size_t stack_extent_cost(struct stack_extent extent, uint64_t sp)
{
    return size_from(extent, sp) + (extent.has_other ? extent.root - extent.low : 0);
}

void stack_extent_capture(struct stack_extent extent, pid_t tid, struct event_sample *sample,
                          struct batch *batch)
{
    uint64_t sp = sample->registers.value[arch_host()->stack_pointer];
    sample->origin = STACK_CAPTURED;
    sample->stack_limit = size_from(extent, sp);
    sample->stack = batch_keep_memory(batch, tid, sp, sample->stack_limit);
    sample->captured = (struct batch_span){0};
    if (extent.has_other)
        batch_capture(batch, sample, tid, extent.low, extent.root - extent.low);
}

struct entry {
    struct stack_extent extent;
    bool is_requested;
};

struct deep_threads {
    GMutex lock;
    GHashTable *entries; /* by thread id */
    atomic_bool has_entries, has_requests;
};

struct deep_threads *deep_threads_create(void)
{
    struct deep_threads *threads = g_new0(struct deep_threads, 1);
    g_mutex_init(&threads->lock);
    threads->entries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return threads;
}

void deep_threads_destroy(struct deep_threads *threads)
{
    g_hash_table_unref(threads->entries);
    g_mutex_clear(&threads->lock);
    g_free(threads);
}

void deep_threads_set(struct deep_threads *threads, pid_t tid, struct stack_extent extent)
{
    AUTO_LOCK(&threads->lock);
    g_hash_table_insert(threads->entries, GINT_TO_POINTER(tid),
                        g_memdup2(&(struct entry){extent, true}, sizeof(struct entry)));
    threads->has_entries = threads->has_requests = true;
}

void deep_threads_remove(struct deep_threads *threads, pid_t tid)
{
    AUTO_LOCK(&threads->lock);
    g_hash_table_remove(threads->entries, GINT_TO_POINTER(tid));
    threads->has_entries = g_hash_table_size(threads->entries) > 0;
}

bool deep_threads_find(struct deep_threads *threads, pid_t tid, struct stack_extent *extent)
{
    if (!threads->has_entries)
        return false;
    AUTO_LOCK(&threads->lock);
    const struct entry *entry = g_hash_table_lookup(threads->entries, GINT_TO_POINTER(tid));
    if (entry)
        *extent = entry->extent;
    return entry;
}

bool deep_threads_is_empty(const struct deep_threads *threads)
{
    return !threads->has_entries;
}

static void take_request(void *tid, void *value, void *tids)
{
    struct entry *entry = value;
    if (entry->is_requested)
        g_array_append_vals(tids, &(pid_t){GPOINTER_TO_INT(tid)}, 1);
    entry->is_requested = false;
}

GArray *deep_threads_take_requests(struct deep_threads *threads)
{
    if (!atomic_exchange(&threads->has_requests, false))
        return NULL;
    GArray *tids = g_array_new(false, false, sizeof(pid_t));
    AUTO_LOCK(&threads->lock);
    g_hash_table_foreach(threads->entries, take_request, tids);
    return tids;
}
