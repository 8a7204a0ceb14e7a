#include "runtime/perf_files/map_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "runtime/perf_files/trust.h"

enum {
    BLOCK_SIZE = 1 << 20 /* and so the longest line */
};

void map_file_init(struct map_file *file, const struct target *target)
{
    *file = (struct map_file){.target = target, .folder = -1, .fd = -1};
}

void map_file_clear(struct map_file *file)
{
    file_close(&file->folder);
    file_close(&file->fd);
}

static void read_mark(const struct map_file *file, uint8_t mark[static MAP_FILE_MARK_SIZE])
{
    size_t size = MIN(file->offset, MAP_FILE_MARK_SIZE);
    memset(mark, 0, MAP_FILE_MARK_SIZE);
    file_read_at(file->fd, mark, size, file->offset - size);
}

static void move_to(struct map_file *file, uint64_t offset)
{
    file->offset = offset;
    read_mark(file, file->mark);
}

static bool name_leads_to_open_file(const struct map_file *file)
{
    struct stat named, open;
    return fstatat(file->folder, file->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstat(file->fd, &open) == 0 && named.st_ino == open.st_ino;
}

bool map_file_find(struct map_file *file)
{
    if (file->folder < 0)
        file->folder = target_open_folder(file->target, "/tmp");
    snprintf(file->name, sizeof file->name, "perf-%d.map", file->target->own_pid);
    if (file->fd >= 0 && name_leads_to_open_file(file))
        return true;
    int fd = trust_open(file->target, file->folder, file->name, &file->objection);
    if (fd < 0)
        return file->fd >= 0;
    file_close(&file->fd);
    file->fd = fd;
    /* What an earlier process with this pid left is skipped; this one may append to it. */
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > 0 && trust_is_stale(file->target, &status)) {
        file->objection = "is older than the process";
        move_to(file, status.st_size);
    }
    return true;
}

/* Returns the size of the file, or 0 if nothing has happened to it. */
static uint64_t notice_change(struct map_file *file, bool has_ended)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return 0;
    uint64_t size = status.st_size, change = clock_from_timespec(status.st_ctim);
    if (!has_ended && size == file->seen_size && change == file->seen_change)
        return 0;
    file->seen_size = size;
    file->seen_change = change;

    uint8_t mark[MAP_FILE_MARK_SIZE];
    read_mark(file, mark);
    if (size < file->offset || memcmp(mark, file->mark, sizeof mark) != 0) {
        file->was_rewritten = true;
        file->reader = (struct perf_map_reader){0};
        move_to(file, 0);
    }
    return size;
}

void map_file_read(struct map_file *file, bool has_ended, map_file_visitor *visit, void *context)
{
    uint64_t size = file->fd < 0 ? 0 : notice_change(file, has_ended);
    while (file->offset < size) {
        size_t wanted = MIN(size - file->offset, BLOCK_SIZE);
        g_autofree char *block = g_malloc(wanted);
        struct span text = {block, file_read_at(file->fd, block, wanted, file->offset)};
        bool is_last = has_ended && file->offset + wanted == size;
        bool is_endless = text.length == BLOCK_SIZE && !memchr(block, '\n', text.length);
        struct perf_map_entry entry;
        while (perf_map_next(&file->reader, &text, is_last || is_endless, &entry))
            visit(context, &entry);
        if (text.start == block)
            return;
        file->objection = NULL;
        move_to(file, file->offset + (text.start - block));
    }
}

void map_file_remove(const struct map_file *file)
{
    if (name_leads_to_open_file(file))
        unlinkat(file->folder, file->name, 0);
}
