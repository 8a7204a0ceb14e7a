/* A long recording as a series of files. Each is whole, and starts where the last one ended. */
#pragma once

#include <stdint.h>

#include "base/files/output_file.h"

struct series {
    uint64_t interval;
    uint64_t horizon; /* no file is begun this long after the start, or later; 0: no limit */

    /*
     * Called on the naming thread when a file is complete. Returns the next, which stays the
     * caller's. `date` is its start, in nanoseconds since 1970.
     */
    struct output_file *(*next)(void *context, uint64_t date, GError **error);
    void *context;
};
