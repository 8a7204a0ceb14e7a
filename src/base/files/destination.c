#include "base/files/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/files/file.h"

enum {
    MAX_LINKS = 40, /* as in the kernel */
    FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC,
};

static bool move_to(int *folder, int next)
{
    if (next < 0)
        return false;
    file_close(folder);
    *folder = next;
    return true;
}

static bool is_in_shared_folder(int start)
{
    AUTO_CLOSE int folder = openat(start, ".", FOLDER_FLAGS);
    struct stat status, below = {0};
    for (; fstat(folder, &status) == 0; below = status) {
        if (status.st_mode & S_IWOTH)
            return true;
        bool is_top = status.st_ino == below.st_ino && status.st_dev == below.st_dev;
        if (is_top || !move_to(&folder, openat(folder, "..", FOLDER_FLAGS)))
            break;
    }
    return false;
}

static bool check_owner(const struct destination *destination, GError **error)
{
    const struct stat *status = &destination->status;
    bool is_link = S_ISLNK(status->st_mode);
    if ((!is_link && !S_ISFIFO(status->st_mode)) || status->st_uid == geteuid() ||
        status->st_uid == 0 || !is_in_shared_folder(destination->folder))
        return true;
    return error_set(error, "%s is a %s that another user (uid %u) has put in a shared folder",
                     destination->name, is_link ? "link" : "pipe", status->st_uid);
}

static bool is_in_proc(int folder)
{
    struct statfs system;
    return fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool fail(GError **error)
{
    return error_set(error, "%s", g_strerror(errno));
}

/* Moves the first name of `rest` to the destination. Returns whether it was the last. */
static bool take_name(struct destination *destination, GString *rest)
{
    g_string_erase(rest, 0, strspn(rest->str, "/"));
    size_t length = strcspn(rest->str, "/");
    g_free(destination->name);
    destination->name = length ? g_strndup(rest->str, length) : g_strdup(".");
    return g_string_erase(rest, 0, length)->len == 0;
}

/* Puts what the link says before the rest of the path. */
static bool follow_link(struct destination *destination, int link, GString *rest)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(link, "", target, sizeof target);
    if (length <= 0)
        return false;
    g_string_prepend_len(rest, target, length);
    return *target != '/' || move_to(&destination->folder, open("/", FOLDER_FLAGS));
}

static bool walk(struct destination *destination, const char *path, bool makes_folders,
                 GError **error)
{
    *destination = (struct destination){.folder = open(*path == '/' ? "/" : ".", FOLDER_FLAGS)};
    if (destination->folder < 0)
        return fail(error);
    g_autoptr(GString) rest = g_string_new(path);
    for (int links = 0; links <= MAX_LINKS;) {
        bool is_last = take_name(destination, rest), is_proc = is_in_proc(destination->folder);
        if (makes_folders && !is_last &&
            mkdirat(destination->folder, destination->name, 0700) < 0 && errno != EEXIST)
            return fail(error);
        /* Only the kernel can follow the links of /proc. */
        int flags = FOLDER_FLAGS | (is_proc ? 0 : O_NOFOLLOW);
        if (!is_last &&
            move_to(&destination->folder, openat(destination->folder, destination->name, flags)))
            continue;
        AUTO_CLOSE int handle =
            openat(destination->folder, destination->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        destination->exists = handle >= 0 && fstat(handle, &destination->status) == 0;
        if (!destination->exists)
            return (is_last && errno == ENOENT) || fail(error);
        if (!check_owner(destination, error))
            return false;
        if (!S_ISLNK(destination->status.st_mode) || is_proc)
            return is_last || error_set(error, "%s", g_strerror(ENOTDIR));
        if (!follow_link(destination, handle, rest))
            return fail(error);
        links++;
    }
    return error_set(error, "%s", g_strerror(ELOOP));
}

bool destination_find(struct destination *destination, const char *path, GError **error)
{
    return walk(destination, path, false, error);
}

void destination_clear(struct destination *destination)
{
    if (destination->name)
        file_close(&destination->folder);
    g_clear_pointer(&destination->name, g_free);
}

bool destination_make_folder(const char *path, GError **error)
{
    g_autofree char *inside = g_strconcat(path, "/.", NULL);
    struct destination destination;
    bool is_made = walk(&destination, inside, true, error);
    destination_clear(&destination);
    return is_made || error_prefix(error, "cannot make the folder %s", path);
}
