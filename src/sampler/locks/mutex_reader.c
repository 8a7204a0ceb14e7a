#include "sampler/locks/mutex_reader.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/containers/each.h"
#include "target/task.h"
#include "target/thread_ids.h"

#define LISTING_INTERVAL (10 * MILLISECOND)

enum {
    CONTENDED = 2,     /* the word of an ordinary mutex that has waiters */
    KIND_BITS = 0x3f3, /* its type, protocol, sharing and elision */
    MOST_MUTEXES = 1 << 16,
};

/* The start of a pthread_mutex_t. */
struct mutex {
    uint32_t word, depth;
    int32_t owner;
    uint32_t users, kind;
};

struct waiter {
    struct task *task;
    struct task_call call;
};

struct mutex_reader {
    struct lock_reader reader;
    struct target process;
    struct thread_ids ids;
    GHashTable *tasks; /* by their ids */
    uint64_t next_listing;
    GHashTable *mutexes; /* the addresses that have been seen with an owner */
    GArray *waiters;
};

static void free_task(void *task)
{
    task_clear(task);
    g_free(task);
}

static void list_tasks(struct mutex_reader *mutexes)
{
    g_autoptr(GHashTable) old = mutexes->tasks;
    mutexes->tasks = g_hash_table_new_full(NULL, NULL, NULL, free_task);
    g_autoptr(GArray) tids = target_threads(mutexes->process.pid);
    FOR_EACH_IN (tids, pid_t, tid) {
        void *task;
        if (!old || !g_hash_table_steal_extended(old, GINT_TO_POINTER(*tid), NULL, &task))
            task_init(task = g_new(struct task, 1), mutexes->process.pid, *tid);
        g_hash_table_insert(mutexes->tasks, GINT_TO_POINTER(*tid), task);
    }
    mutexes->next_listing = clock_now() + LISTING_INTERVAL;
}

/* A robust mutex has its owner's id in its word. */
static bool is_like_a_mutex(const struct system_call *call)
{
    uint32_t operation = call->arguments[1] & FUTEX_CMD_MASK, value = call->arguments[2];
    if (call->number != SYS_futex)
        return false;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)
        return value == CONTENDED || value & FUTEX_WAITERS;
    return operation == FUTEX_LOCK_PI;
}

static pid_t read_owner(struct mutex_reader *mutexes, uint64_t address)
{
    struct mutex mutex;
    return target_read(&mutexes->process, address, &mutex, sizeof mutex) && mutex.word &&
                   mutex.users && !(mutex.kind & ~KIND_BITS)
               ? thread_ids_find(&mutexes->ids, &mutexes->process, mutex.owner)
               : 0;
}

/* Other futexes are waited for in the same way, and a mutex has no owner while it changes hands. */
static bool is_mutex(struct mutex_reader *mutexes, uint64_t address)
{
    if (g_hash_table_size(mutexes->mutexes) >= MOST_MUTEXES)
        g_hash_table_remove_all(mutexes->mutexes);
    if (!g_hash_table_contains(mutexes->mutexes, (void *)address) && read_owner(mutexes, address))
        g_hash_table_add(mutexes->mutexes, (void *)address);
    return g_hash_table_contains(mutexes->mutexes, (void *)address);
}

static void try_task(G_GNUC_UNUSED void *tid, void *task, void *context)
{
    struct mutex_reader *mutexes = context;
    struct waiter waiter = {.task = task};
    if (task_locate(task, &waiter.call) == TASK_BLOCKED && is_like_a_mutex(&waiter.call.call) &&
        is_mutex(mutexes, waiter.call.call.arguments[0]))
        g_array_append_val(mutexes->waiters, waiter);
}

static size_t find(struct lock_reader *reader)
{
    struct mutex_reader *mutexes = (struct mutex_reader *)reader;
    g_array_set_size(mutexes->waiters, 0);
    if (clock_now() >= mutexes->next_listing)
        list_tasks(mutexes);
    g_hash_table_foreach(mutexes->tasks, try_task, mutexes);
    return mutexes->waiters->len;
}

static const struct waiter *waiter_at(struct lock_reader *reader, size_t index)
{
    return &g_array_index(((struct mutex_reader *)reader)->waiters, struct waiter, index);
}

static bool describe(struct lock_reader *reader, size_t index, struct lock_wait *wait)
{
    const struct waiter *waiter = waiter_at(reader, index);
    *wait = (struct lock_wait){waiter->task->tid, waiter->call.call.arguments[0], "pthread_mutex_t",
                               .registers.pc = waiter->call.pc};
    registers_set(&wait->registers, arch_host()->stack_pointer, waiter->call.sp);
    return true;
}

static bool is_waiting(struct lock_reader *reader, size_t index)
{
    const struct waiter *waiter = waiter_at(reader, index);
    struct task_call now;
    return task_locate(waiter->task, &now) == TASK_BLOCKED && now.sp == waiter->call.sp &&
           now.call.arguments[0] == waiter->call.call.arguments[0];
}

static pid_t holder(struct lock_reader *reader, size_t index)
{
    return read_owner((struct mutex_reader *)reader,
                      waiter_at(reader, index)->call.call.arguments[0]);
}

static void destroy(struct lock_reader *reader)
{
    struct mutex_reader *mutexes = (struct mutex_reader *)reader;
    thread_ids_clear(&mutexes->ids);
    g_clear_pointer(&mutexes->tasks, g_hash_table_unref);
    g_hash_table_unref(mutexes->mutexes);
    g_array_unref(mutexes->waiters);
    g_free(mutexes);
}

struct lock_reader *mutex_reader_create(const struct target *process)
{
    struct mutex_reader *mutexes = g_new(struct mutex_reader, 1);
    *mutexes = (struct mutex_reader){
        .reader = {find, describe, is_waiting, holder, destroy},
        .process = *process,
        .mutexes = g_hash_table_new(NULL, NULL),
        .waiters = g_array_new(false, false, sizeof(struct waiter)),
    };
    return &mutexes->reader;
}
