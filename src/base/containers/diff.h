/* Lines up two sequences as diff does. Items are numbers, which are equal for equal items. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum diff_step {
    DIFF_KEPT,
    DIFF_REMOVED,
    DIFF_ADDED
};

struct diff_side {
    const uint32_t *items;
    size_t count;
};

struct diff_request {
    struct diff_side before, after;
    const uint32_t *weights; /* what it is worth to keep each item of `before`; NULL: all alike */
    size_t max_cells;        /* bounds the product of the lengths from first change to last */
};

/*
 * Appends an enum diff_step for each item, or pair of kept items; removals come before additions.
 * Beyond `max_cells` it returns false, and shows all between those two changes as replaced.
 */
bool diff_align(struct diff_request request, GByteArray *steps);

/* Gives equal texts the same number. */
GHashTable *diff_numbers_create(void);
/* Takes the text. */
uint32_t diff_number(GHashTable *numbers, char *text);
