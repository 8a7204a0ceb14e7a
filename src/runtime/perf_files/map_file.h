/* /tmp/perf-PID.map as a file: finding it, and reading each line once however it is written. */
#pragma once

#include "runtime/perf_files/perf_map.h"
#include "runtime/runtime.h"

enum {
    MAP_FILE_MARK_SIZE = 64
};

struct map_file {
    const struct target *target;
    int folder; /* the process's /tmp, which we can no longer reach by name once it has exited */
    char name[32];
    int fd;
    const char *objection; /* to a file that is there but was not read */

    uint64_t offset;                  /* of the first line that has not been read */
    uint8_t mark[MAP_FILE_MARK_SIZE]; /* what precedes it, by which we notice a rewrite */
    uint64_t seen_size, seen_change;
    bool was_rewritten;
    struct perf_map_reader reader;
};

void map_file_init(struct map_file *file, const struct target *target);
void map_file_clear(struct map_file *file);

/* Opens the file if it has appeared or been replaced. Returns whether one is open. */
bool map_file_find(struct map_file *file);

typedef void map_file_visitor(void *context, const struct perf_map_entry *entry);

/* Visits the lines that are new. With `has_ended`, the last needs no newline. */
void map_file_read(struct map_file *file, bool has_ended, map_file_visitor *visit, void *context);

/* Removes the file that was read, unless another has taken its name. */
void map_file_remove(const struct map_file *file);
