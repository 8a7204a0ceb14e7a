/* Which code ran, and how often: what the views and exports of coverage read. */
#pragma once

#include <stdio.h>

#include "base/containers/each.h"
#include "coverage/format.h"
#include "profile/profile.h"

/* In the place of a count. Without exact counts, the others are 0 and 1. */
#define COVERAGE_UNKNOWN UINT64_MAX

static inline bool coverage_ran(uint64_t count)
{
    return count != 0 && count != COVERAGE_UNKNOWN;
}

struct coverage_block {
    uint32_t offset, size; /* in its function */
    uint64_t count;
    bool is_branch;
    uint64_t taken, not_taken;
};

/* What a piece of native code is to its function in the source. */
enum coverage_role {
    COVERAGE_COPY,  /* the function, or a clone of it such as .isra.0 or .constprop.0 */
    COVERAGE_SPLIT, /* .part.0: the rest of it, which a copy calls after its first checks */
    COVERAGE_COLD,  /* .cold: the unlikely blocks of a copy or a split part */
};

/* One piece of code. The pieces of one native function form a list, which the first stands for. */
struct coverage_function {
    uint32_t code;       /* in the profile, which has its name, bytes and sources */
    const char *skipped; /* why nothing is known of it, or NULL */
    bool is_late;        /* it may have run before its probes were in place */
    uint64_t entries;
    GArray *blocks; /* ascending */

    enum coverage_role role;
    bool is_first;
    struct coverage_function *next; /* a cold part comes after the piece that it is from */
};

#define FOR_EACH_PIECE(first, name) \
    for (const struct coverage_function *(name) = (first); (name); (name) = (name)->next)

struct coverage_module {
    const char *path, *build_id;
    uint64_t base; /* the lowest address of the file, or of the code */
    bool has_counts;
    bool is_inexact; /* threads shared counters, or the program stopped inside a function */
    GArray *functions;

    /* As in the file, with the counters of all runs added up. */
    struct coverage_identity identity;
    GBytes *map;
    GPtrArray *runs; /* of GBytes; one once it is solved */
};

struct coverage {
    struct profile *profile; /* without samples; it has the warnings */
    GArray *modules;
};

struct coverage *coverage_create(void);
void coverage_destroy(struct coverage *coverage);

bool coverage_recognize(const void *bytes, size_t size);

/* Adds a file's results to those that are there. */
bool coverage_add(struct coverage *coverage, GBytes *content, const char *path, GError **error);
/* Fills in the modules, once every file is added. It refuses two builds of one module. */
bool coverage_solve(struct coverage *coverage, GError **error);

/* Writes one module's map and counters. A file is any number of these. */
void coverage_write_module(FILE *stream, struct coverage_identity identity, GBytes *map,
                           GBytes *counters);

/* Says whose programs named the source files, so that root reads those with their rights. */
void coverage_write_user(FILE *stream, uid_t user);

/* The block that holds an offset, or NULL. */
const struct coverage_block *coverage_block_at(const struct coverage_function *function,
                                               uint32_t offset);

static inline const struct profile_code *coverage_code(const struct coverage *coverage,
                                                       const struct coverage_function *function)
{
    return profile_code(coverage->profile, function->code);
}

static inline const struct profile_function *coverage_name(const struct coverage *coverage,
                                                           const struct coverage_function *function)
{
    return profile_function(coverage->profile, coverage_code(coverage, function)->function);
}

/* As the linker or the runtime knows it. */
static inline const char *coverage_symbol(const struct profile_function *name)
{
    return *name->linkage_name ? name->linkage_name : name->name;
}

DEFINE_AUTO(coverage, coverage_destroy)
