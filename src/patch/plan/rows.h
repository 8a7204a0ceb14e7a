/* The original and the edit side by side, a statement to a row, as diff would show them. */
#pragma once

#include "arch/counting.h"
#include "patch/file/assembled.h"
#include "runtime/pins.h"

struct row {
    const struct statement *original, *edited; /* a row that has both is unchanged */
    uint32_t offset; /* in the original: of `original`, or else of the next */
    uint32_t line;   /* in the edit: of `edited`, or else of the next */

    const char *pin; /* why `original` must be kept, or NULL */
    bool is_fixed;   /* and it may not move either */
    enum pin_role role;
    const char *entry;                 /* how control arrives here unseen, or NULL */
    const struct counter_probe *probe; /* NULL, or what `edited` stands for */

    /* From patch/plan/loops.h. Loops are numbered from 1. */
    uint32_t loop;      /* the innermost around it */
    uint32_t free_loop; /* the outermost around it that has no pin inside */

    /* The layout's. */
    bool is_rewritten, is_detoured;
    uint8_t reach;
    uint32_t size;
    uint64_t address;
};

/*
 * An array of struct row; the last has the two programs' ends. NULL if they are too far apart. A
 * pinned load that has been replaced by a like one has two rows, both fixed and without a `pin`.
 */
GArray *rows_align(const struct assembled *original, const struct assembled *edited,
                   const struct pins *pins);

static inline struct row *rows_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, struct row, index);
}

static inline bool row_is_label(const struct row *row)
{
    const struct statement *either = row->original ?: row->edited;
    return either && either->kind == STATEMENT_LABEL;
}

static inline bool row_is_changed(const struct row *row)
{
    return !row->original || !row->edited;
}
