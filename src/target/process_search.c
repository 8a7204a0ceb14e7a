#include "target/process_search.h"

#include <unistd.h>

#include "base/containers/each.h"
#include "target/status.h"
#include "target/target.h"

#define RUNTIMES \
    "^(java|node|nodejs|deno|bun|python[0-9.]*|ruby[0-9.]*|php[0-9.]*|luajit|dotnet|mono)$"

static GArray *list_all(void)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t pid = g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && pid != getpid())
            g_array_append_val(pids, pid);
    }
    return pids;
}

static bool is_readable(pid_t pid)
{
    struct target target;
    return target_find(&target, pid, NULL);
}

static bool ends_in(const char *word, const char *name, const char *separators)
{
    return g_str_has_suffix(word, name) &&
           (strlen(word) == strlen(name) ||
            strchr(separators, word[strlen(word) - strlen(name) - 1]));
}

static bool is_program(pid_t pid, const char *name)
{
    g_autofree char *own = target_thread_name(pid, pid);
    g_auto(GStrv) words = target_arguments(&(struct target){.pid = pid});
    return g_strcmp0(own, name) == 0 || (words && words[0] && ends_in(words[0], name, "/"));
}

static bool runs(pid_t pid, const char *name)
{
    g_auto(GStrv) words = target_arguments(&(struct target){.pid = pid});
    if (!words || !words[0] || !g_regex_match_simple(RUNTIMES, basename(words[0]), G_REGEX_RAW, 0))
        return false;
    for (char **word = words + 1; *word; word++)
        if (**word != '-' && ends_in(*word, name, g_ascii_isupper(*name) ? "/." : "/"))
            return true;
    return false;
}

GArray *process_search_by_name(const char *name)
{
    g_autoptr(GArray) all = list_all();
    GArray *found = g_array_new(false, false, sizeof(pid_t));
    for (int pass = 0; pass < 2 && found->len == 0; pass++)
        FOR_EACH_IN (all, pid_t, pid)
            if ((pass ? runs : is_program)(*pid, name) && is_readable(*pid))
                g_array_append_val(found, *pid);
    return found;
}

static bool holds(const GArray *pids, pid_t wanted)
{
    FOR_EACH_IN (pids, pid_t, pid)
        if (*pid == wanted)
            return true;
    return false;
}

GArray *process_search_descendants(const GArray *pids)
{
    g_autoptr(GArray) all = list_all();
    g_autofree pid_t *parents = g_new(pid_t, all->len + 1);
    for (size_t i = 0; i < all->len; i++)
        parents[i] = status_read_number(g_array_index(all, pid_t, i), "PPid");
    g_autoptr(GArray) family = g_array_copy((GArray *)pids);
    GArray *found = g_array_new(false, false, sizeof(pid_t));
    for (size_t next = 0; next < family->len; next++) {
        for (size_t i = 0; i < all->len; i++) {
            pid_t pid = g_array_index(all, pid_t, i);
            if (parents[i] != g_array_index(family, pid_t, next) || holds(family, pid))
                continue;
            g_array_append_val(family, pid);
            if (is_readable(pid))
                g_array_append_val(found, pid);
        }
    }
    return found;
}
