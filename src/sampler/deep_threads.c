#include "sampler/deep_threads.h"

#include "arch/arch.h"
#include "base/lock.h"

enum {
    GROWTH = 4, /* a stack pointer so many times deeper than any before may be on another stack */
    SMALLEST_CAPTURE = 64 << 10,
    USUAL_MOVING_STACK = 2 << 10,
};

static bool is_home(struct stack_extent extent, uint64_t sp)
{
    return extent.root - sp <= MIN(GROWTH * (extent.root - extent.low), DEEP_LARGEST_CAPTURE);
}

/* Another stack, such as a coroutine's, is taken to be as deep as the known one. */
static size_t size_from(struct stack_extent extent, uint64_t sp)
{
    if (extent.moves)
        return USUAL_MOVING_STACK;
    if (is_home(extent, sp))
        return extent.root - sp;
    return extent.has_other ? SMALLEST_CAPTURE : MAX(extent.root - extent.low, SMALLEST_CAPTURE);
}

size_t stack_extent_cost(struct stack_extent extent, uint64_t sp)
{
    return size_from(extent, sp) + (extent.has_other ? extent.root - extent.low : 0);
}

struct entry {
    struct stack_extent extent;
    struct script_reader *script; /* may be NULL */
    bool is_requested;
};

static void free_entry(void *entry)
{
    g_clear_pointer(&((struct entry *)entry)->script, script_reader_release);
    g_free(entry);
}

struct deep_threads {
    GMutex lock;
    GHashTable *entries; /* by thread id */
    atomic_bool has_entries, has_requests;
};

struct deep_threads *deep_threads_create(void)
{
    struct deep_threads *threads = g_new0(struct deep_threads, 1);
    g_mutex_init(&threads->lock);
    threads->entries = g_hash_table_new_full(NULL, NULL, NULL, free_entry);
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
    struct entry *entry = g_hash_table_lookup(threads->entries, GINT_TO_POINTER(tid));
    if (!entry) {
        entry = g_new0(struct entry, 1);
        g_hash_table_insert(threads->entries, GINT_TO_POINTER(tid), entry);
    }
    entry->extent = extent;
    entry->extent.has_script = entry->script;
    entry->is_requested = true;
    threads->has_entries = threads->has_requests = true;
}

void deep_threads_set_script(struct deep_threads *threads, pid_t tid, struct script_reader *reader)
{
    AUTO_LOCK(&threads->lock);
    struct entry *entry = g_hash_table_lookup(threads->entries, GINT_TO_POINTER(tid));
    if (!entry)
        return;
    g_clear_pointer(&entry->script, script_reader_release);
    entry->script = g_atomic_rc_box_acquire(reader);
    entry->extent.has_script = entry->is_requested = true;
    threads->has_requests = true;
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

static struct script_reader *find_script(struct deep_threads *threads, pid_t tid)
{
    AUTO_LOCK(&threads->lock);
    const struct entry *entry = g_hash_table_lookup(threads->entries, GINT_TO_POINTER(tid));
    return entry && entry->script ? g_atomic_rc_box_acquire(entry->script) : NULL;
}

static struct batch_span read_script(struct script_reader *reader, const struct script_stack *stack,
                                     struct batch *batch)
{
    g_autoptr(GByteArray) script = g_byte_array_new();
    if (!reader || !script_reader_read(reader, stack, script))
        return (struct batch_span){0};
    return batch_keep(batch, script->data, script->len);
}

void deep_threads_capture(struct deep_threads *threads, struct stack_extent extent, pid_t tid,
                          struct event_sample *sample, struct batch *batch)
{
    AUTO(script_reader) reader = extent.has_script ? find_script(threads, tid) : NULL;
    struct script_stack stack = {tid, &sample->registers,
                                 .start = sample->registers.value[arch_host()->stack_pointer]};
    sample->origin = STACK_CAPTURED;
    sample->stack_limit = reader && reader->measure ? reader->measure(reader, &stack)
                                                    : size_from(extent, stack.start);
    sample->stack = batch_keep_memory(batch, tid, stack.start, sample->stack_limit);
    sample->captured = (struct batch_span){0};
    if (extent.has_other)
        batch_capture(batch, sample, tid, extent.low, extent.root - extent.low);
    stack.bytes = batch_bytes(batch, sample->stack);
    stack.size = sample->stack.size;
    sample->script = read_script(reader, &stack, batch);
}

void deep_threads_disown(struct deep_threads *threads, pid_t tid, const struct event_sample *sample,
                         const struct batch *batch)
{
    AUTO(script_reader) reader = sample->script.size ? find_script(threads, tid) : NULL;
    if (reader && reader->disown)
        reader->disown(reader,
                       script_reader_open(reader, cursor_over(batch_bytes(batch, sample->script),
                                                              sample->script.size)));
}
