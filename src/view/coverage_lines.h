/* Coverage by source file and line, over all modules, and tallies of what ran. */
#pragma once

#include "profile/coverage.h"

/* What is not known counts in neither. */
struct tally {
    uint64_t ran, known;
};

static inline void tally_add(struct tally *tally, uint64_t count)
{
    tally->ran += coverage_ran(count);
    tally->known += count != COVERAGE_UNKNOWN;
}

struct tallies {
    struct tally functions, blocks, ways; /* a branch has two ways */
    uint64_t skipped, late;
};

void tallies_add_function(struct tallies *tallies, const struct coverage_function *function);

/* Whether any of it ran, as a count. */
uint64_t coverage_function_count(const struct coverage_function *function);

struct coverage_line {
    uint32_t number;
    uint64_t count;      /* of its busiest block, added up over its copies */
    GPtrArray *branches; /* of struct coverage_block; may be NULL */
};

struct coverage_file {
    const char *path;
    GArray *lines;        /* ascending */
    GPtrArray *functions; /* of struct coverage_function: those that it defines */
    struct tally line_tally, way_tally, function_tally;
};

/* An array of struct coverage_file, by path. It points into the coverage. */
GArray *coverage_files(const struct coverage *coverage);

/* The source of a block's last instruction; its line is 0 if that is not known. */
const struct profile_source *coverage_branch_source(const struct coverage *coverage,
                                                    const struct coverage_function *function,
                                                    const struct coverage_block *block);

/* "1,234", or without exact counts "ran"; "never"; "unknown". It lives as long as the block. */
#define COVERAGE_COUNT(count, has_counts) coverage_count_text((char[32]){0}, count, has_counts)
const char *coverage_count_text(char buffer[static 32], uint64_t count, bool has_counts);

/* "3/4 75.0%", or "-". */
#define TALLY_TEXT(tally) tally_text((char[96]){0}, tally)
const char *tally_text(char buffer[static 96], struct tally tally);

/* Whether every module has exact counts. */
bool coverage_has_counts(const struct coverage *coverage);
