/* Notices a process's new executable mappings by reading its list again. */
#pragma once

#include "sampler/batch.h"

/* All zeros knows of no mapping. */
struct map_watch {
    GArray *known;        /* of struct map_entry; shared, and never changed */
    uint64_t memory_size; /* of the process, when they were read */
    uint64_t time, cost;  /* of that reading */
};

void map_watch_clear(struct map_watch *watch);

/* For a child, which starts with its parent's mappings. */
struct map_watch map_watch_fork(const struct map_watch *parent);

bool map_watch_covers(const struct map_watch *watch, uint64_t address);

/* Reading holds up the program's own mmap calls, so it gets only a share of the time. */
bool map_watch_is_due(const struct map_watch *watch, uint64_t memory_size, bool is_urgent);

/* Adds a copy of `news`, with the entry filled in, for each new one. `batch` may be NULL. */
void map_watch_read(struct map_watch *watch, uint64_t memory_size, struct event news,
                    struct batch *batch);
