/* Ordering, and binary search. */
#pragma once

#include <stddef.h>

/* -1, 0 or 1, as a function for sorting in ascending order returns. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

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
