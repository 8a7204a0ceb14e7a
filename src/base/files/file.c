#include "base/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"

size_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, (char *)buffer + done, size - done, offset + done));
        if (got <= 0)
            break;
        done += got;
    }
    return done;
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (written < 0)
            return false;
        done += written;
    }
    return true;
}

int file_open_regular(const char *path)
{
    /* Merely opening a device can have effects, so look first. */
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    return file_reopen_regular(handle);
}

int file_reopen_regular(int handle)
{
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", handle);
    return open(link, O_RDONLY | O_CLOEXEC);
}

static GBytes *read_stream(int fd, const char *path, GError **error)
{
    const size_t limit = (size_t)2 << 30;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint8_t block[65536];
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0) {
        if (bytes->len >= limit) {
            error_set(error, "%s gives more than 2 GiB; save it to a file first", path);
            return NULL;
        }
        g_byte_array_append(bytes, block, got);
    }
    if (got < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

GBytes *file_read_or_map(const char *path, bool *is_mapped, GError **error)
{
    *is_mapped = false;
    AUTO_CLOSE int fd =
        g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        error_set_errno(error, "cannot open %s", path);
        return NULL;
    }
    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, false, &cause);
        if ((*is_mapped = mapped))
            return g_mapped_file_get_bytes(mapped);
        if (g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOMEM)) {
            error_set(error, "out of memory to map %s; raise 'ulimit -v'", path);
            return NULL;
        }
    }
    return read_stream(fd, path, error);
}

int64_t file_read_number(const char *path, int64_t fallback)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[32] = {0};
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0)
        return fallback;
    char *end;
    int64_t number = g_ascii_strtoll(text, &end, 10);
    return end == text ? fallback : number;
}

bool file_same(const char *path, const char *other)
{
    struct stat left, right;
    return stat(path, &left) == 0 && stat(other, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}
