#include "record/file/thread_rows.h"

/* A thread that is named after each request never stops having new names. */
enum {
    MOST_EARLIER_ROWS = 1024
};

static void free_entry(void *pointer)
{
    struct thread_entry *entry = pointer;
    g_free(entry->name);
    g_clear_pointer(&entry->earlier_rows, g_hash_table_unref);
    stack_trail_clear(&entry->trail);
    g_free(entry);
}

struct thread_rows thread_rows_make(void)
{
    return (struct thread_rows){g_hash_table_new_full(NULL, NULL, NULL, free_entry),
                                .processes = g_hash_table_new_full(NULL, NULL, NULL, free_entry)};
}

void thread_rows_clear(struct thread_rows *rows)
{
    g_hash_table_unref(rows->threads);
    g_hash_table_unref(rows->processes);
}

void thread_rows_restart(struct thread_rows *rows)
{
    g_hash_table_remove_all(rows->threads);
    g_hash_table_remove_all(rows->processes);
    rows->count = 0;
}

static struct thread_entry *find(GHashTable *table, pid_t pid, pid_t id)
{
    struct thread_entry *entry = g_hash_table_lookup(table, GINT_TO_POINTER(id));
    return entry && entry->pid == pid ? entry : NULL;
}

static struct thread_entry *add(struct thread_rows *rows, GHashTable *table, pid_t pid, pid_t id)
{
    struct thread_entry *entry = g_new(struct thread_entry, 1);
    *entry = (struct thread_entry){pid, .row = ++rows->count};
    g_hash_table_insert(table, GINT_TO_POINTER(id), entry);
    return entry;
}

static void name_row(struct thread_entry *entry, pid_t tid, const char *name,
                     struct write_batch *batch)
{
    if (g_strcmp0(entry->name, name) == 0)
        return;
    g_free(entry->name);
    entry->name = g_strdup(name);
    write_batch_add(batch, &(struct item){ITEM_THREAD, entry->pid, .thread = {entry->row, tid},
                                          .text = g_strdup(name)});
}

static void change_row(struct thread_rows *rows, struct thread_entry *entry, const char *name)
{
    if (!entry->earlier_rows)
        entry->earlier_rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(entry->earlier_rows) >= MOST_EARLIER_ROWS)
        g_hash_table_remove_all(entry->earlier_rows);
    g_hash_table_insert(entry->earlier_rows, entry->name, GUINT_TO_POINTER(entry->row));
    uint32_t earlier = GPOINTER_TO_UINT(g_hash_table_lookup(entry->earlier_rows, name));
    entry->row = earlier ?: ++rows->count;
    entry->name = earlier ? g_strdup(name) : NULL;
}

struct thread_entry *thread_rows_use(struct thread_rows *rows, const struct sink_thread *thread,
                                     struct write_batch *batch)
{
    pid_t pid = thread->pid;
    name_row(find(rows->processes, pid, pid) ?: add(rows, rows->processes, pid, pid), pid,
             thread->process_name, batch);
    struct thread_entry *entry = find(rows->threads, pid, thread->tid);
    if (!entry)
        entry = add(rows, rows->threads, pid, thread->tid);
    else if (entry->name_serial != thread->name_serial)
        change_row(rows, entry, thread->name);
    entry->name_serial = thread->name_serial;
    name_row(entry, thread->tid, thread->name, batch);
    return entry;
}

void thread_rows_rename(struct thread_rows *rows, const struct sink_thread *thread,
                        struct write_batch *batch)
{
    struct thread_entry *process = find(rows->processes, thread->pid, thread->pid);
    struct thread_entry *entry = find(rows->threads, thread->pid, thread->tid);
    if (process)
        name_row(process, thread->pid, thread->process_name, batch);
    if (entry && entry->name_serial == thread->name_serial)
        name_row(entry, thread->tid, thread->name, batch);
}

void thread_rows_forget(struct thread_rows *rows, pid_t pid, pid_t tid)
{
    g_hash_table_remove(tid ? rows->threads : rows->processes, GINT_TO_POINTER(tid ?: pid));
}
