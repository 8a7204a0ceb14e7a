/* File descriptors. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

static inline void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Closes the descriptor when its variable goes out of scope; g_steal_fd() keeps it. */
#define AUTO_CLOSE __attribute__((cleanup(file_close)))

/* Returns how many bytes were read: fewer than `size` only at the end or on an error. */
size_t file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Sets errno on failure. */
bool file_write_all(int fd, const void *data, size_t size);

/* Opens for reading, without blocking, and only if the path is a regular file. Else -1. */
int file_open_regular(const char *path);
/* The same for what an O_PATH descriptor refers to. */
int file_reopen_regular(int handle);

/* The whole of a file, pipe or, for "-", standard input. */
GBytes *file_read_or_map(const char *path, bool *is_mapped, GError **error);

static inline GBytes *file_read_whole(const char *path, GError **error)
{
    return file_read_or_map(path, &(bool){false}, error);
}

/* The number that a small file such as a sysctl starts with, or `fallback`. */
int64_t file_read_number(const char *path, int64_t fallback);

/* Whether both paths exist and lead to one file. */
bool file_same(const char *path, const char *other);
