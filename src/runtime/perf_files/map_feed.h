/* Follows the perf map of a live process, and publishes its functions. */
#pragma once

#include "runtime/perf_files/dialect.h"
#include "runtime/perf_files/map_file.h"

struct map_feed {
    struct runtime_process *process;
    struct map_file file;
    struct dialect_reader names;
    bool fills_only_gaps; /* a better source tells of the same code */
    uint64_t last_poll;
    uint64_t reused;
    bool has_ambiguous_code; /* among what was published */
    /*
     * Of struct code that is not published: it is for gaps only, or no executable mapping holds it.
     * That mapping may still be on its way to us, but V8 also lists bytecode.
     */
    struct range_map *waiting;
};

void map_feed_init(struct map_feed *feed, struct runtime_process *process);
void map_feed_clear(struct map_feed *feed);

/* Publishes the new lines of the file, if map_file_find() has found one. */
void map_feed_read(struct map_feed *feed, bool has_ended);

/* Publishes the code that was waiting for this range to be mapped. */
void map_feed_mapped(struct map_feed *feed, uint64_t start, uint64_t end);

/* Fills the gap at an address, if the better source has had time to. */
void map_feed_fill_gap(struct map_feed *feed, uint64_t address);
void map_feed_fill_all_gaps(struct map_feed *feed);

/* Warns of what was wrong with the file. */
void map_feed_report(const struct map_feed *feed);
