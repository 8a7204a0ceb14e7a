#include "runtime/node/stand_in.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/files/file.h"
#include "runtime/node/stand_in_folder.h"
#include "runtime/node/wishes.h"

extern const char node_preload[];

static bool make_folder(struct stand_in *stand_in, const char *folder, const char *usual_node)
{
    g_autofree char *link = g_build_filename(folder, LINK, NULL);
    g_autofree char *bin = g_path_get_dirname(link);
    g_autofree char *preload = g_build_filename(folder, PRELOAD, NULL);
    g_autofree char *usual = g_build_filename(folder, USUAL_NODE, NULL);
    g_autofree char *node = g_canonicalize_filename(usual_node, NULL);
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    if (!self || strchr(folder, ':') || g_mkdir_with_parents(bin, 0700) < 0 ||
        symlink(self, link) < 0 || access(link, X_OK) < 0 || symlink(node, usual) < 0)
        return false;
    AUTO_CLOSE int fd = open(preload, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !file_write_all(fd, node_preload, strlen(node_preload)) || flock(fd, LOCK_EX) < 0)
        return false;
    *stand_in = (struct stand_in){g_strdup(folder), g_steal_fd(&fd)};
    return true;
}

void stand_in_install(struct stand_in *stand_in, struct runtime_host *host,
                      struct runtime_launch *launch, bool is_direct, const char *node_in_path)
{
    const char *parent = runtime_folder(host);
    /* The preload knows itself by its real path. */
    g_autofree char *real = parent ? realpath(parent, NULL) : NULL;
    g_autofree char *folder = real ? g_build_filename(real, "node", NULL) : NULL;
    if (!folder || !make_folder(stand_in, folder, node_in_path ? node_in_path : launch->program))
        return;
    const char *path = g_environ_getenv(launch->environment, "PATH");
    if (node_in_path && path) {
        g_autofree char *longer = g_strconcat(folder, "/bin:", path, NULL);
        launch->environment = g_environ_setenv(launch->environment, "PATH", longer, true);
    }
    if (is_direct) {
        launch->environment =
            g_environ_setenv(launch->environment, NODE_VARIABLE, launch->program, true);
        g_free(launch->program);
        launch->program = g_build_filename(folder, LINK, NULL);
    }
}

static char **read_note(const char *folder, pid_t own_pid)
{
    g_autofree char *path = folder ? note_path(folder, own_pid) : NULL;
    g_autofree char *text = NULL;
    if (!path || !g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 3);
    return g_strv_length(lines) == 3 ? g_steal_pointer(&lines) : NULL;
}

bool stand_in_read_note(const struct stand_in *stand_in, pid_t own_pid, struct stand_in_note *note)
{
    g_auto(GStrv) lines = read_note(stand_in->folder, own_pid);
    if (lines)
        *note = (struct stand_in_note){g_ascii_strtoull(lines[0], NULL, 10), *lines[1] == '1'};
    return lines != NULL;
}

void stand_in_tidy(const struct stand_in *stand_in, pid_t own_pid, bool runs_on)
{
    g_auto(GStrv) lines = read_note(stand_in->folder, own_pid);
    if (!lines)
        return;
    /* The note goes first: a preload that finds it gone removes the dump itself. */
    g_autofree char *note = note_path(stand_in->folder, own_pid);
    unlink(note);
    g_autofree char *dump = dump_path(stand_in->folder, own_pid);
    g_autofree char *leads_to = g_file_read_link(lines[2], NULL);
    if (!runs_on && g_strcmp0(leads_to, dump) == 0)
        unlink(lines[2]);
    unlink(dump);
    g_autofree char *log = log_path(stand_in->folder, own_pid);
    unlink(log);
}

/* For a process that we never saw become Node, so that nobody has claimed its map. */
static void tidy_unseen(const struct stand_in *stand_in, struct runtime_host *host, pid_t pid)
{
    g_autofree char *path = note_path(stand_in->folder, pid);
    g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", pid);
    struct stand_in_note note;
    struct stat noted, mapped;
    if (!stand_in_read_note(stand_in, pid, &note) || stat(path, &noted) < 0)
        return;
    /* It may be about to open its dump and the preload, and would fail without them. */
    runtime_keep_folder_for(host, pid);
    stand_in_tidy(stand_in, pid, kill(pid, 0) == 0);
    if (!(note.wishes & NODE_WANTS_MAP) && lstat(map, &mapped) == 0 &&
        mapped.st_uid == noted.st_uid && mapped.st_mtime >= noted.st_mtime)
        unlink(map);
}

void stand_in_clear(struct stand_in *stand_in, struct runtime_host *host)
{
    if (!stand_in->folder)
        return;
    file_close(&stand_in->lock);
    g_autoptr(GDir) entries = g_dir_open(stand_in->folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, NOTE_PREFIX))
            tidy_unseen(stand_in, host, g_ascii_strtoll(name + strlen(NOTE_PREFIX), NULL, 10));
    g_free(stand_in->folder);
}
