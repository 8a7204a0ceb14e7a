#include "cover/live/trap_rescue.h"

#include "base/binary/bytes.h"
#include "cover/live/traps.h"

struct replay {
    GPtrArray *lists;
    GHashTable *processes; /* of struct traps, by id */
};

static void destroy_traps(void *traps)
{
    traps_clear(traps);
    g_free(traps);
}

static void replay_entry(const struct replay *replay, const struct trap_log_entry *entry,
                         const void *payload)
{
    void *key = GINT_TO_POINTER(entry->pid);
    struct traps *traps = g_hash_table_lookup(replay->processes, key);
    if (entry->kind == TRAP_LOG_LIST) {
        GArray *list = g_array_new(false, false, sizeof(struct trap));
        g_ptr_array_add(replay->lists, g_array_append_vals(list, payload, entry->count));
    } else if (entry->kind == TRAP_LOG_BEGIN) {
        traps = g_new(struct traps, 1);
        traps_init(traps, entry->pid,
                   g_hash_table_lookup(replay->processes, GINT_TO_POINTER(entry->parent)), NULL);
        g_hash_table_insert(replay->processes, key, traps);
    } else if (traps && entry->kind == TRAP_LOG_PLACE && entry->list - 1 < replay->lists->len) {
        traps_note(traps, NULL, replay->lists->pdata[entry->list - 1], entry->bias, entry->start,
                   entry->end);
    } else if (traps && entry->kind == TRAP_LOG_HOOK) {
        g_array_append_vals(traps->hooks, payload, entry->count);
    } else if (traps && entry->kind == TRAP_LOG_FORGET) {
        traps_forget(traps, entry->start, entry->end);
    } else if (entry->kind == TRAP_LOG_END) {
        g_hash_table_remove(replay->processes, key);
    }
}

void trap_rescue(const struct trap_log *log)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(log->fd, false, NULL);
    if (!file)
        return;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, destroy_traps);
    struct cursor cursor =
        cursor_over(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    for (const struct trap_log_entry *entry;
         (entry = (const void *)cursor_bytes(&cursor, sizeof *entry));) {
        const void *payload = cursor_bytes(&cursor, entry->count * sizeof(struct trap));
        if (!cursor.failed)
            replay_entry(&(struct replay){lists, processes}, entry, payload);
    }
    g_autoptr(GList) alive = g_hash_table_get_values(processes);
    for (const GList *each = alive; each; each = each->next)
        traps_lift(each->data, 0, UINT64_MAX);
}
