/* How much of a function or a module ran. A function is given by its first piece. */
#pragma once

#include "coverage/coverage.h"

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

/* The blocks and ways of that piece alone. */
void tallies_add_piece(struct tallies *tallies, const struct coverage_function *piece);
void tallies_add_function(struct tallies *tallies, const struct coverage_function *function);
struct tallies tallies_of_module(const struct coverage_module *module);

/* Their sum, or else the greater. Having run outweighs being unknown, which outweighs never. */
uint64_t coverage_combine(uint64_t one, uint64_t other, bool adds);

/* How often its copies were entered. */
uint64_t coverage_function_entries(const struct coverage_module *module,
                                   const struct coverage_function *function);
/* The same, but at least 1 if any of it ran. */
uint64_t coverage_function_count(const struct coverage_module *module,
                                 const struct coverage_function *function);

/* "1,234", or without exact counts "ran"; "never"; "unknown". It lives as long as the block. */
#define COVERAGE_COUNT(count, has_counts) coverage_count_text((char[32]){0}, count, has_counts)
const char *coverage_count_text(char buffer[static 32], uint64_t count, bool has_counts);

/* "3/4 75.0%", or "-". */
#define TALLY_TEXT(tally) tally_text((char[96]){0}, tally)
const char *tally_text(char buffer[static 96], struct tally tally);

/* Whether every module has exact counts. */
bool coverage_has_counts(const struct coverage *coverage);
