#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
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

static int open_descriptor(struct output_file *file, const char *path)
{
    if (g_str_equal(path, "-"))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);

    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/std")))
        return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (exists && access(path, W_OK) < 0)
        return -1;

    /* Replace what a link points at, not the link. */
    char *resolved = exists ? realpath(path, NULL) : NULL;
    file->destination = g_strdup(resolved ? resolved : path);
    free(resolved);
    g_autofree char *folder = g_path_get_dirname(file->destination);
    g_autofree char *temporary = g_build_filename(folder, ".jitscope-XXXXXX", NULL);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd >= 0)
        file->temporary = g_steal_pointer(&temporary);
    return fd;
}

struct output_file *output_file_create(const char *path, GError **error)
{
    AUTO(output_file) file = g_new0(struct output_file, 1);
    file->path = g_strdup(g_str_equal(path, "-") ? "standard output" : path);
    int fd = open_descriptor(file, path);
    file->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file->stream) {
        output_file_failed(file->path, error);
        return NULL;
    }
    return g_steal_pointer(&file);
}

bool output_file_commit(struct output_file *file, GError **error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return output_file_failed(file->path, error);
    if (file->temporary && rename(file->temporary, file->destination) < 0)
        return output_file_failed(file->path, error);
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

void output_file_destroy(struct output_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    g_free(file->temporary);
    g_free(file->destination);
    g_free(file->path);
    g_free(file);
}
