#include "runtime/hotspot/locks/reader.h"

#include "arch/arch.h"
#include "base/containers/each.h"
#include "base/streams.h"
#include "runtime/hotspot/locks/thread_set.h"
#include "runtime/hotspot/vm/threads.h"
#include "target/thread_ids.h"

enum {
    MOST_CLASSES = 1 << 12
};

struct lock_class {
    uint64_t symbol; /* of its name, by which a successor at its address is noticed */
    char *name;
    uint32_t holder_offset; /* 0 if it names no holder */
    bool is_lock;           /* and not a condition, a future or the like, where threads are idle */
};

struct java_locks {
    struct lock_reader reader;
    struct target process;
    struct hotspot_vm vm;
    struct hotspot_objects objects;
    uint32_t blocker_offset;
    struct thread_ids ids;
    GHashTable *classes; /* by their Klass */
    GArray *threads;     /* of struct java_thread */
    GPtrArray *waiters;  /* among those */
};

static void free_class(void *class)
{
    g_free(((struct lock_class *)class)->name);
    g_free(class);
}

static const struct lock_class *class_of(struct java_locks *locks, uint64_t object)
{
    static const struct lock_class unknown = {.name = UNKNOWN_CLASS};
    const struct hotspot_vm *vm = &locks->vm;
    uint64_t address = hotspot_object_class(&locks->objects, object);
    struct lock_class class = {.symbol = hotspot_read(vm, address, vm->layout.class_name)};
    struct lock_class *known = g_hash_table_lookup(locks->classes, (void *)address);
    if (known && known->symbol == class.symbol)
        return known;
    if (!(class.name = hotspot_read_class_name(vm, address)))
        return &unknown;
    class.holder_offset = hotspot_field_offset(vm, address, "exclusiveOwnerThread");
    class.is_lock = g_str_has_prefix(class.name, "java.util.concurrent.locks.") &&
                    !strstr(class.name, "Condition");
    known = g_memdup2(&class, sizeof class);
    g_hash_table_insert(locks->classes, (void *)address, known);
    return known;
}

static uint64_t holder_object(struct java_locks *locks, uint64_t lock)
{
    return hotspot_object_in_field(&locks->objects, lock, class_of(locks, lock)->holder_offset);
}

/* A synchronizer of the program's own counts while some thread holds it. */
static bool is_lock(struct java_locks *locks, uint64_t blocker)
{
    const struct lock_class *class = class_of(locks, blocker);
    return class->is_lock ||
           hotspot_object_in_field(&locks->objects, blocker, class->holder_offset);
}

static size_t find(struct lock_reader *reader)
{
    struct java_locks *locks = (struct java_locks *)reader;
    if (g_hash_table_size(locks->classes) >= MOST_CLASSES)
        g_hash_table_remove_all(locks->classes);
    g_ptr_array_set_size(locks->waiters, 0);
    java_threads_read(&locks->objects, locks->blocker_offset, locks->threads);
    /* The threads of a pool are neighbours, and share a blocker. */
    uint64_t last_blocker = 0;
    bool was_lock = false;
    FOR_EACH_IN (locks->threads, struct java_thread, thread) {
        if (thread->blocker && thread->blocker != last_blocker)
            was_lock = is_lock(locks, last_blocker = thread->blocker);
        if (thread->sp && (thread->monitor || (thread->blocker && was_lock)))
            g_ptr_array_add(locks->waiters, (void *)thread);
    }
    return locks->waiters->len;
}

static pid_t id_of(struct java_locks *locks, const struct java_thread *thread)
{
    return thread ? thread_ids_find(&locks->ids, &locks->process,
                                    hotspot_thread_id(&locks->vm, thread->address))
                  : 0;
}

static bool describe(struct lock_reader *reader, size_t index, struct lock_wait *wait)
{
    struct java_locks *locks = (struct java_locks *)reader;
    const struct java_thread *thread = locks->waiters->pdata[index];
    uint64_t lock = thread->blocker ?: java_monitor_object(&locks->objects, thread->monitor);
    *wait =
        (struct lock_wait){id_of(locks, thread), lock, class_of(locks, lock)->name,
                           .origin = STACK_AT_CALL, .stack_size = thread->stack_base - thread->sp};
    /* On x86-64 the VM leaves the pc where the call has pushed it. */
    wait->registers.pc = thread->pc ?: hotspot_read_word(&locks->vm, thread->sp - sizeof(uint64_t));
    registers_set(&wait->registers, arch_host()->stack_pointer, thread->sp);
    if (thread->fp)
        registers_set(&wait->registers, arch_host()->frame_pointer, thread->fp);
    return wait->tid;
}

static bool is_waiting(struct lock_reader *reader, size_t index)
{
    struct java_locks *locks = (struct java_locks *)reader;
    return java_thread_has_stayed(&locks->vm, locks->waiters->pdata[index]);
}

static pid_t holder(struct lock_reader *reader, size_t index)
{
    struct java_locks *locks = (struct java_locks *)reader;
    const struct java_thread *waiter = locks->waiters->pdata[index];
    return id_of(locks,
                 waiter->monitor
                     ? java_threads_monitor_holder(&locks->objects, locks->threads, waiter->monitor)
                     : java_threads_find_object(&locks->objects, locks->threads,
                                                holder_object(locks, waiter->blocker)));
}

static void destroy(struct lock_reader *reader)
{
    struct java_locks *locks = (struct java_locks *)reader;
    thread_ids_clear(&locks->ids);
    g_hash_table_unref(locks->classes);
    g_array_unref(locks->threads);
    g_ptr_array_unref(locks->waiters);
    g_free(locks);
}

struct lock_reader *hotspot_lock_reader_create(const struct hotspot_objects *objects)
{
    const struct hotspot_vm *vm = objects->vm;
    uint64_t thread_class =
        objects->is_settled ? hotspot_read_static(vm, vm->layout.thread_class) : 0;
    if (!thread_class)
        return NULL;
    struct java_locks *locks = g_new(struct java_locks, 1);
    *locks = (struct java_locks){
        .reader = {find, describe, is_waiting, holder, destroy},
        .process = *vm->target,
        .vm = {.target = &locks->process, .layout = vm->layout, .version = vm->version},
        .objects = *objects,
        .blocker_offset = hotspot_field_offset(vm, thread_class, "parkBlocker"),
        .classes = g_hash_table_new_full(NULL, NULL, NULL, free_class),
        .threads = g_array_new(false, false, sizeof(struct java_thread)),
        .waiters = g_ptr_array_new(),
    };
    locks->objects.vm = &locks->vm;
    return &locks->reader;
}
