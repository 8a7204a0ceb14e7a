#include "target/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void clear_entry(void *entry)
{
    g_free((char *)((struct map_entry *)entry)->path);
}

GArray *maps_read(pid_t pid)
{
    GArray *entries = g_array_new(false, false, sizeof(struct map_entry));
    g_array_set_clear_func(entries, clear_entry);
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return entries;

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct map_entry entry = {0};
        char permissions[5];
        int path_start;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &entry.start,
                   &entry.end, permissions, &entry.file_offset, &entry.inode, &path_start) < 5)
            continue;
        entry.executable = strchr(permissions, 'x');
        entry.path = g_strdup(line + path_start);
        g_array_append_val(entries, entry);
    }
    return entries;
}

bool map_entry_is_file(const struct map_entry *entry)
{
    return entry->path[0] == '/' && (entry->inode || entry->build_id_size) &&
           !g_str_has_prefix(entry->path, "//anon") && !g_str_has_prefix(entry->path, "/dev/zero");
}

char *map_entry_plain_path(const struct map_entry *entry)
{
    const char *suffix = " (deleted)";
    size_t length = strlen(entry->path);
    return g_strndup(entry->path,
                     g_str_has_suffix(entry->path, suffix) ? length - strlen(suffix) : length);
}
