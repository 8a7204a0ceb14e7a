#include "runtime/hotspot/locks/thread_set.h"

#include "base/containers/each.h"
#include "runtime/hotspot/vm/threads.h"

enum {
    LARGEST_SPAN = 4096,
    THREAD_BLOCKED_STATE = 10, /* _thread_blocked; the next is the way out of it */
    ANONYMOUS_OWNER = 1,       /* it took the lock before that had a monitor */
    LOCK_STACK_CAPACITY = 8,
};

/* The part of a JavaThread that has the fields that we read. */
static struct extent span_of(const struct hotspot_layout *layout)
{
    const struct hotspot_field fields[] = {
        layout->thread_object,     layout->thread_anchor,     layout->thread_state,
        layout->thread_stack_base, layout->thread_stack_size, layout->thread_monitor,
        layout->thread_owner_id,
    };
    struct extent span = {UINT64_MAX, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].size)
            span =
                (struct extent){MIN(span.start, fields[i].offset), MAX(span.end, fields[i].offset)};
    span.end += 3 * sizeof(uint64_t); /* the anchor is the largest */
    return span.end - span.start <= LARGEST_SPAN ? span : (struct extent){0};
}

static uint64_t get(struct cursor copy, uint64_t start, struct hotspot_field field)
{
    return hotspot_get(copy, (struct hotspot_field){field.offset - start, field.size});
}

/* Its `object` is as yet the content of that field. */
static struct java_thread parse(const struct hotspot_layout *layout, uint64_t address,
                                struct cursor copy, uint64_t start)
{
    uint64_t from_anchor = start - layout->thread_anchor.offset;
    return (struct java_thread){
        .address = address,
        .object = get(copy, start, layout->thread_object),
        .monitor = get(copy, start, layout->thread_monitor),
        .sp = get(copy, from_anchor, layout->anchor_sp),
        .pc = get(copy, from_anchor, layout->anchor_pc),
        .fp = get(copy, from_anchor, layout->anchor_fp),
        .stack_base = get(copy, start, layout->thread_stack_base),
        .stack_size = get(copy, start, layout->thread_stack_size),
        .owner_id = get(copy, start, layout->thread_owner_id),
        .is_blocked = (get(copy, start, layout->thread_state) & ~1) == THREAD_BLOCKED_STATE,
    };
}

/* Replaces each address by the word that is there. A 0 stays. */
static void follow_all(const struct hotspot_vm *vm, uint64_t *words, size_t count)
{
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    g_autofree uint64_t *found = g_new(uint64_t, count);
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++)
        if (words[i])
            addresses[wanted++] = words[i];
    remote_memory_read_all(vm->target, addresses, wanted, sizeof *found, found);
    for (size_t i = 0, next = 0; i < count; i++)
        words[i] = words[i] ? found[next++] : 0;
}

static void read_objects(const struct hotspot_objects *objects, uint32_t blocker_offset,
                         struct java_thread *threads, size_t count)
{
    g_autofree uint64_t *words = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        words[i] = threads[i].object;
    if (hotspot_has_handles(objects->vm))
        follow_all(objects->vm, words, count);
    for (size_t i = 0; i < count; i++) {
        struct java_thread *thread = &threads[i];
        thread->object = hotspot_decode_root(objects, words[i]);
        bool may_be_parked = thread->object && thread->is_blocked && thread->sp && !thread->monitor;
        words[i] = may_be_parked && blocker_offset ? thread->object + blocker_offset : 0;
    }
    follow_all(objects->vm, words, count);
    for (size_t i = 0; i < count; i++)
        threads[i].blocker = hotspot_decode_field(objects, words[i]);
}

void java_threads_read(const struct hotspot_objects *objects, uint32_t blocker_offset,
                       GArray *threads)
{
    const struct hotspot_vm *vm = objects->vm;
    struct extent span = span_of(&vm->layout);
    g_autoptr(GBytes) list = span.end ? hotspot_threads_list(vm) : NULL;
    size_t count = list ? g_bytes_get_size(list) / sizeof(uint64_t) : 0,
           size = span.end - span.start;
    g_array_set_size(threads, count);
    if (count == 0)
        return;
    const uint64_t *addresses = g_bytes_get_data(list, NULL);
    g_autofree uint64_t *starts = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        starts[i] = addresses[i] + span.start;
    g_autofree uint8_t *copies = g_malloc_n(count, size);
    remote_memory_read_all(vm->target, starts, count, size, copies);
    for (size_t i = 0; i < count; i++)
        g_array_index(threads, struct java_thread, i) =
            parse(&vm->layout, addresses[i], cursor_over(copies + i * size, size), span.start);
    read_objects(objects, blocker_offset, (struct java_thread *)threads->data, count);
}

bool java_thread_has_stayed(const struct hotspot_vm *vm, const struct java_thread *thread)
{
    struct extent span = span_of(&vm->layout);
    uint8_t copy[LARGEST_SPAN];
    if (!hotspot_copy(vm, thread->address + span.start, copy, span.end - span.start))
        return false;
    struct java_thread now =
        parse(&vm->layout, thread->address, cursor_over(copy, span.end - span.start), span.start);
    return now.sp == thread->sp && now.monitor == thread->monitor &&
           (now.monitor || now.is_blocked);
}

uint64_t java_monitor_object(const struct hotspot_objects *objects, uint64_t monitor)
{
    const struct hotspot_vm *vm = objects->vm;
    return hotspot_object_in_root(objects, hotspot_root_of(vm, monitor, vm->layout.monitor_object));
}

/* Since JDK 21 a thread may list the objects that it has locked. The top is an offset in the
 * thread. */
static bool has_on_lock_stack(const struct hotspot_vm *vm, uint64_t thread, uint64_t object)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t stack = thread + layout->thread_locks.offset,
             first = stack + layout->locks_first.offset;
    uint64_t size = thread + hotspot_read(vm, stack, layout->locks_top) - first;
    uint64_t locked[LOCK_STACK_CAPACITY];
    if (size == 0 || size > sizeof locked || !hotspot_copy(vm, first, locked, size))
        return false;
    for (size_t i = 0; i < size / sizeof *locked; i++)
        if (locked[i] == object)
            return true;
    return false;
}

static bool has_in_stack(const struct java_thread *thread, uint64_t address)
{
    return thread->stack_base - address <= thread->stack_size;
}

static const struct java_thread *find_anonymous(const struct hotspot_objects *objects,
                                                const GArray *threads, uint64_t monitor)
{
    const struct hotspot_vm *vm = objects->vm;
    uint64_t locker = hotspot_read(vm, monitor, vm->layout.monitor_locker);
    uint64_t object = java_monitor_object(objects, monitor);
    FOR_EACH_IN (threads, struct java_thread, thread)
        if (locker ? has_in_stack(thread, locker)
                   : object && has_on_lock_stack(vm, thread->address, object))
            return thread;
    return NULL;
}

const struct java_thread *java_threads_monitor_holder(const struct hotspot_objects *objects,
                                                      const GArray *threads, uint64_t monitor)
{
    const struct hotspot_layout *layout = &objects->vm->layout;
    uint64_t owner = hotspot_read(objects->vm, monitor, layout->monitor_owner);
    if (owner == ANONYMOUS_OWNER)
        return find_anonymous(objects, threads, monitor);
    FOR_EACH_IN (threads, struct java_thread, thread)
        if (owner && (layout->thread_owner_id.size
                          ? owner == thread->owner_id
                          : owner == thread->address || has_in_stack(thread, owner)))
            return thread;
    return NULL;
}

const struct java_thread *java_threads_find_object(const struct hotspot_objects *objects,
                                                   const GArray *threads, uint64_t object)
{
    const struct hotspot_vm *vm = objects->vm;
    if (!object)
        return NULL;
    FOR_EACH_IN (threads, struct java_thread, thread)
        if (thread->object == object)
            return thread;
    FOR_EACH_IN (threads, struct java_thread, thread)
        if (hotspot_object_in_root(
                objects, hotspot_read(vm, thread->address, vm->layout.thread_mounted)) == object)
            return thread;
    return NULL;
}
