/* Coverage by source file and line, over all modules. */
#pragma once

#include "view/coverage/tally.h"

struct coverage_line {
    uint32_t number;
    uint64_t count;      /* of its busiest block, added up over its copies */
    GPtrArray *branches; /* of struct coverage_block; may be NULL */

    uint64_t split_count; /* private */
};

/* A function in the source, whether it has code of its own or was only inlined. */
struct coverage_definition {
    const struct profile_function *name;
    uint32_t line;  /* where it starts; 0 if that is not known */
    uint64_t count; /* of its entries, and of the first block that ran in each inlined copy */

    uint64_t least_count; /* private */
};

struct coverage_file {
    const char *path;
    GArray *lines;       /* ascending */
    GArray *definitions; /* ascending */
    struct tally line_tally, way_tally, function_tally;
};

/* An array of struct coverage_file, by path. It points into the coverage. */
GArray *coverage_files(const struct coverage *coverage);

/* The source of a block's last instruction; its line is 0 if that is not known. */
const struct profile_source *coverage_branch_source(const struct coverage *coverage,
                                                    const struct coverage_function *function,
                                                    const struct coverage_block *block);
