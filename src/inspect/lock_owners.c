#include "inspect/lock_owners.h"

#include "base/containers/each.h"
#include "sampler/locks/mutex_reader.h"

enum {
    CONFIRMATIONS = 3,
    CONFIRMATION_DELAY = 5 * G_TIME_SPAN_MILLISECOND,
};

/* A table of struct snapshot_wait, by thread id. */
static GHashTable *read_waits(struct snapshot *snapshot, struct lock_reader *reader)
{
    GHashTable *waits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0, count = reader->find(reader); i < count; i++) {
        struct lock_wait wait;
        if (!reader->describe(reader, i, &wait))
            continue;
        struct snapshot_wait kept = {snapshot_keep(snapshot, wait.class), wait.lock,
                                     reader->holder(reader, i)};
        if (reader->is_waiting(reader, i))
            g_hash_table_insert(waits, GINT_TO_POINTER(wait.tid), g_memdup2(&kept, sizeof kept));
    }
    return waits;
}

static pid_t holder_for(GHashTable *waits, pid_t tid)
{
    const struct snapshot_wait *wait = g_hash_table_lookup(waits, GINT_TO_POINTER(tid));
    return wait ? wait->holder : 0;
}

/* The cycle in which this thread has the lowest id, or NULL. */
static GArray *find_cycle(GHashTable *waits, pid_t first)
{
    g_autoptr(GArray) cycle = g_array_new(false, false, sizeof(pid_t));
    for (pid_t tid = first; tid >= first && cycle->len < g_hash_table_size(waits);) {
        g_array_append_val(cycle, tid);
        if ((tid = holder_for(waits, tid)) == first)
            return g_steal_pointer(&cycle);
    }
    return NULL;
}

static bool is_cycle(GHashTable *waits, const GArray *cycle)
{
    const pid_t *tids = (const pid_t *)cycle->data;
    for (size_t i = 0; i < cycle->len; i++)
        if (holder_for(waits, tids[i]) != tids[(i + 1) % cycle->len])
            return false;
    return true;
}

/* Threads are read one after another, so a cycle that does not last may never have been one. */
static void confirm_deadlocks(struct snapshot *snapshot, struct lock_reader *reader)
{
    for (int round = 0; round < CONFIRMATIONS && snapshot->deadlocks->len > 0; round++) {
        g_usleep(CONFIRMATION_DELAY);
        g_autoptr(GHashTable) waits = read_waits(snapshot, reader);
        for (size_t i = snapshot->deadlocks->len; i-- > 0;)
            if (!is_cycle(waits, snapshot->deadlocks->pdata[i]))
                g_ptr_array_remove_index(snapshot->deadlocks, i);
    }
}

void lock_owners_add(struct snapshot *snapshot, struct runtime_process *process)
{
    AUTO(lock_reader) reader =
        runtime_process_lock_reader(process) ?: mutex_reader_create(&process->target);
    g_autoptr(GHashTable) waits = read_waits(snapshot, reader);
    FOR_EACH_IN (snapshot->threads, struct snapshot_thread, thread) {
        const struct snapshot_wait *wait = g_hash_table_lookup(waits, GINT_TO_POINTER(thread->tid));
        GArray *cycle = find_cycle(waits, thread->tid);
        if (wait)
            thread->wait = *wait;
        if (cycle)
            g_ptr_array_add(snapshot->deadlocks, cycle);
    }
    confirm_deadlocks(snapshot, reader);
}
