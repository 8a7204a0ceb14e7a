/* Perf maps: `START SIZE name` on each line, in hexadecimal. They tell no times. */
#pragma once

#include <stdint.h>

#include "base/span.h"

struct perf_map_entry {
    uint64_t address, size;
    struct span name;
};

/* All zeros is a reader at the start of a file. */
struct perf_map_reader {
    uint64_t lines;
    uint64_t rejected, first_rejected;
};

/*
 * Takes the next good line off `text`. A last line without its newline stays there, to be offered
 * again when it is whole, unless the file `has_ended`.
 */
bool perf_map_next(struct perf_map_reader *reader, struct span *text, bool has_ended,
                   struct perf_map_entry *entry);

/* What to tell the user about the lines that were rejected, or NULL. */
char *perf_map_describe_rejected(const struct perf_map_reader *reader);

/* What to tell the user when `count` functions, which is not 0, took the place of others. */
char *perf_map_describe_reuse(uint64_t count);
