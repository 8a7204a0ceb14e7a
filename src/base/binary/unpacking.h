/* A few kilobytes of Zstandard can claim gigabytes. Real files unpack about tenfold. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Call it with the sizes that a file claims, before unpacking any of it. */
static inline bool unpacking_check(uint64_t stored_size, uint64_t plain_size, GError **error)
{
    const uint64_t allowance = 64 << 20, largest_ratio = 1000;
    return plain_size <= allowance || plain_size / largest_ratio <= stored_size ||
           error_set(error, "it unpacks to over 1,000 times its size, which no real file does; "
                            "get a good copy");
}
