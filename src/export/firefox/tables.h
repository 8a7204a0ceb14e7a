/* The stacks, frames and functions of one thread at a time, numbered as its samples need them. */
#pragma once

#include "export/function_list.h"
#include "export/sums.h"

struct firefox_frame {
    uint32_t function, line, depth, category;
};

struct firefox_stack {
    uint32_t prefix; /* one more than its index; 0 at the root */
    uint32_t frame;
};

struct firefox_tables {
    const struct profile *profile;
    GArray *stacks, *frames;
    GArray *functions; /* of indexes in `all_functions` */

    /* Private. */
    uint32_t round;
    struct function_list all_functions;
    GArray *rows_of_functions, *rows_of_stacks;
    struct row_table frame_ids, stack_ids;
    GArray *missing, *expanded; /* scratch */
};

struct firefox_tables firefox_tables_create(const struct profile *profile);
void firefox_tables_clear(struct firefox_tables *tables);

/* Empties them for the next thread. */
void firefox_tables_restart(struct firefox_tables *tables);

/* Returns the index of the sample's stack. */
uint32_t firefox_tables_add(struct firefox_tables *tables, const struct thread_sample *sample);

static inline const struct firefox_stack *firefox_stack(const struct firefox_tables *tables,
                                                        size_t index)
{
    return &g_array_index(tables->stacks, struct firefox_stack, index);
}

static inline const struct firefox_frame *firefox_frame(const struct firefox_tables *tables,
                                                        size_t index)
{
    return &g_array_index(tables->frames, struct firefox_frame, index);
}

static inline const struct listed_function *firefox_function(const struct firefox_tables *tables,
                                                             size_t index)
{
    return function_list_get(&tables->all_functions,
                             g_array_index(tables->functions, uint32_t, index));
}
