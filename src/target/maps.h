/* The memory mappings of a process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    BUILD_ID_MAX = 20
};

struct map_entry {
    uint64_t start, end, file_offset;
    bool executable;
    /* The kernel identifies a file by one or the other. */
    uint64_t inode;
    uint8_t build_id_size;
    uint8_t build_id[BUILD_ID_MAX];
    const char *path; /* or "[vdso]" and the like; may end in " (deleted)" */
};

/* An array of struct map_entry that owns their paths; empty when the process is gone. */
GArray *maps_read(pid_t pid);

bool map_entry_is_file(const struct map_entry *entry);

/* The path without " (deleted)". */
char *map_entry_plain_path(const struct map_entry *entry);
