#include "base/files/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

bool output_file_failed(const char *path, GError **error)
{
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return error_set(error, "cannot write %s: %s; %s", path, g_strerror(errno),
                     full ? "free some space or choose another place with -o"
                          : "choose another place with -o");
}

/* A file with no name vanishes if we are killed. Not every file system has them. */
static int open_replacement(struct output_file *file)
{
    int folder = file->destination.folder;
    file->is_replacement = true;
    file->temporary = g_strdup_printf(".jitscope-%08x%08x", g_random_int(), g_random_int());
    int fd = access("/proc/self/fd", X_OK) == 0
                 ? openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)
                 : -1;
    if (fd >= 0)
        return fd;
    fd = openat(folder, file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    file->has_temporary_name = fd >= 0;
    return fd;
}

static int open_descriptor(struct output_file *file)
{
    const struct destination *destination = &file->destination;
    if (destination->exists && !S_ISREG(destination->status.st_mode))
        return openat(destination->folder, destination->name,
                      O_WRONLY | O_APPEND | O_CLOEXEC |
                          (S_ISLNK(destination->status.st_mode) ? 0 : O_NOFOLLOW));
    if (destination->exists && faccessat(destination->folder, destination->name, W_OK, 0) < 0)
        return -1;
    return open_replacement(file);
}

struct output_file *output_file_create(const char *path, GError **error)
{
    AUTO(output_file) file = g_new0(struct output_file, 1);
    bool is_standard = g_str_equal(path, "-");
    file->path = g_strdup(is_standard ? "standard output" : path);
    g_autoptr(GError) cause = NULL;
    if (!is_standard && !destination_find(&file->destination, path, &cause)) {
        error_set(error, "cannot write %s: %s; choose another place with -o", path, cause->message);
        return NULL;
    }
    int fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : open_descriptor(file);
    file->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file->stream) {
        output_file_failed(file->path, error);
        return NULL;
    }
    return g_steal_pointer(&file);
}

/* A link cannot replace a file, so that takes a temporary name for a moment. */
static bool move_into_place(struct output_file *file)
{
    int folder = file->destination.folder;
    if (!file->has_temporary_name) {
        g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));
        if (linkat(AT_FDCWD, self, folder, file->destination.name, AT_SYMLINK_FOLLOW) == 0)
            return true;
        if (linkat(AT_FDCWD, self, folder, file->temporary, AT_SYMLINK_FOLLOW) < 0)
            return false;
    }
    file->has_temporary_name =
        renameat(folder, file->temporary, folder, file->destination.name) < 0;
    return !file->has_temporary_name;
}

bool output_file_commit(struct output_file *file, GError **error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream) ||
        (file->is_replacement && !move_into_place(file)))
        return output_file_failed(file->path, error);
    file->is_replacement = false;
    return true;
}

void output_file_remove(const struct output_file *file)
{
    const struct destination *place = &file->destination;
    struct stat ours, named;
    if (fstat(fileno(file->stream), &ours) == 0 &&
        fstatat(place->folder, place->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
        ours.st_ino == named.st_ino)
        unlinkat(place->folder, place->name, 0);
}

void output_file_destroy(struct output_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->has_temporary_name)
        unlinkat(file->destination.folder, file->temporary, 0);
    destination_clear(&file->destination);
    g_free(file->temporary);
    g_free(file->path);
    g_free(file);
}
