#include "cover/live/trap_log.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "base/error.h"
#include "base/files/file.h"

bool trap_log_init(struct trap_log *log, GError **error)
{
    *log = (struct trap_log){memfd_create("jitscope-traps", MFD_CLOEXEC),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return log->fd >= 0 || error_set_errno(error, "cannot make a list of the probes");
}

void trap_log_clear(struct trap_log *log)
{
    if (log->lists)
        file_close(&log->fd);
    g_clear_pointer(&log->lists, g_hash_table_unref);
}

void trap_log_add(const struct trap_log *log, struct trap_log_entry entry, const struct trap *traps)
{
    struct iovec parts[] = {{&entry, sizeof entry}, {(void *)traps, entry.count * sizeof *traps}};
    if (log && writev(log->fd, parts, G_N_ELEMENTS(parts)) < 0)
        return;
}

uint32_t trap_log_list(const struct trap_log *log, const struct trapped_module *module,
                       const GArray *list)
{
    if (!log)
        return 0;
    const struct trap *traps = (const struct trap *)list->data;
    g_autofree char *key =
        g_strdup_printf("%p %u %u", (const void *)module, traps->counter, list->len);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(log->lists, key));
    if (number)
        return number;
    number = g_hash_table_size(log->lists) + 1;
    g_hash_table_insert(log->lists, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    trap_log_add(log, (struct trap_log_entry){TRAP_LOG_LIST, .count = list->len}, traps);
    return number;
}
