/* Rewrites a program or library so that it records which of its code runs. */
#pragma once

#include "base/files/output_file.h"
#include "cover/analysis/program.h"
#include "profile/profile.h"

struct instrument_options {
    bool has_counts;
    bool only_entries;
    const char *const *only, *const *except; /* globs on names; either may be NULL */
    const struct profile *profile;           /* tells which paths are hot; may be NULL */
    struct progress progress;
};

struct instrument_skip {
    char *name;
    uint64_t address, size;
    const char *reason;
};

struct instrument_result {
    uint64_t functions, blocks, probes; /* that are covered */
    uint64_t unselected;
    GArray *skipped; /* of struct instrument_skip, without those that were not selected */
};

/* Writes and commits the file. */
bool instrument(const char *path, const struct instrument_options *options,
                struct output_file *file, struct instrument_result *result, GError **error);

void instrument_result_clear(struct instrument_result *result);
