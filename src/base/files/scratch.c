#include "base/files/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/files/file.h"

#define TEMPLATE "jitscope-XXXXXX"
#define PATTERN "jitscope-??????"
/* A link that says whose processes may use the folder. Others, as in a container, we cannot see. */
#define MARK "pid-namespace"

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *position)
{
    remove(path);
    return 0;
}

static void remove_folder(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool mentions(const char *pid, const char *file, const char *name)
{
    g_autofree char *path = g_build_filename("/proc", pid, file, NULL), *text = NULL;
    size_t size;
    return g_file_get_contents(path, &text, &size, NULL) && memmem(text, size, name, strlen(name));
}

static bool is_named_by_a_process(const char *name)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *pid; processes && (pid = g_dir_read_name(processes));)
        if (g_ascii_isdigit(*pid) &&
            (mentions(pid, "environ", name) || mentions(pid, "cmdline", name)))
            return true;
    return !processes;
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_unused(const char *parent, const char *name, const char *namespace)
{
    g_autofree char *path = g_build_filename(parent, name, NULL);
    AUTO_CLOSE int folder = open_folder(path);
    struct stat status;
    char mark[64] = {0};
    if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
        readlinkat(folder, MARK, mark, sizeof mark - 1) > 0 && g_str_equal(mark, namespace) &&
        flock(folder, LOCK_EX | LOCK_NB) == 0 && !is_named_by_a_process(name))
        remove_folder(path);
}

static void sweep(const char *parent, const char *namespace)
{
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_pattern_match_simple(PATTERN, name))
            remove_if_unused(parent, name, namespace);
}

bool scratch_create(struct scratch *scratch, const char *parent)
{
    g_autofree char *absolute = g_canonicalize_filename(parent, NULL);
    g_autofree char *namespace = g_file_read_link("/proc/self/ns/pid", NULL);
    if (namespace)
        sweep(absolute, namespace);
    g_autofree char *path = g_build_filename(absolute, TEMPLATE, NULL);
    if (!g_mkdtemp(path))
        return false;
    int lock = open_folder(path);
    /* The mark comes last: without it, the folder is never swept. */
    if (namespace && flock(lock, LOCK_EX) == 0 && symlinkat(namespace, lock, MARK) < 0)
        file_close(&lock);
    *scratch = (struct scratch){g_steal_pointer(&path), lock};
    return true;
}

void scratch_clear(struct scratch *scratch)
{
    if (scratch->path)
        remove_folder(scratch->path);
    scratch_abandon(scratch);
}

void scratch_abandon(struct scratch *scratch)
{
    if (scratch->path)
        file_close(&scratch->lock);
    g_clear_pointer(&scratch->path, g_free);
}
