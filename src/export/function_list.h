/* Numbers the functions that frames show. As in a report, one label is one function. */
#pragma once

#include "view/frame.h"

struct listed_function {
    const char *label;
    const char *file; /* "" if not known */
    const struct profile_function *function;
    struct frame frame; /* the first that showed it */
};

struct function_list {
    const struct profile *profile;
    GArray *functions;
    struct row_table ids;
    struct text_table labels; /* those that are not the profile's */
};

struct function_list function_list_create(const struct profile *profile);
void function_list_clear(struct function_list *list);

/* Returns its index. A function that is new gets the next one. */
uint32_t function_list_add(struct function_list *list, const struct frame *frame);

static inline const struct listed_function *function_list_get(const struct function_list *list,
                                                              uint32_t index)
{
    return &g_array_index(list->functions, struct listed_function, index);
}
