#include "view/report/pools.h"

enum {
    SMALLEST_POOL = 3
};

char *pools_name(const char *thread_name)
{
    size_t end = strlen(thread_name);
    while (end > 0 && !g_ascii_isdigit(thread_name[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && g_ascii_isdigit(thread_name[start - 1]))
        start--;
    return start > 0 ? g_strdup_printf("%.*s*%s", (int)start, thread_name, thread_name + end)
                     : NULL;
}

uint32_t *pools_find_leaders(const struct profile *profile)
{
    size_t count = profile->threads->len;
    uint32_t *leaders = g_new0(uint32_t, count);
    g_autofree uint32_t *names = g_new0(uint32_t, count); /* how many differ, by leader */
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    AUTO_CLEAR(id_table) seen = {0};
    for (uint32_t id = 1; id < count; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        g_autofree char *pool =
            profile_sums(profile)->has_thread[id] ? pools_name(thread->name) : NULL;
        char *key = pool ? g_strdup_printf("%u %s", thread->pid, pool) : NULL;
        leaders[id] = key ? GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key)) ?: id : id;
        if (key)
            g_hash_table_insert(firsts, key, GUINT_TO_POINTER(leaders[id]));
        names[leaders[id]] += (*id_table_slot(&seen, (uintptr_t)thread->name, leaders[id]))++ == 0;
    }
    for (uint32_t id = 1; id < count; id++)
        leaders[id] = names[leaders[id]] >= SMALLEST_POOL ? leaders[id] : id;
    return leaders;
}
