/* Binary search. */
#pragma once

#include <stddef.h>

/* How many of the indexes below `length` meet `condition`, which must hold for a leading run. */
#define SEARCH_COUNT(length, index, condition) \
    ({ \
        size_t low_ = 0; \
        for (size_t high_ = (length); low_ < high_;) { \
            const size_t index = (low_ + high_) / 2; \
            if (condition) \
                low_ = (index) + 1; \
            else \
                high_ = (index); \
        } \
        low_; \
    })
