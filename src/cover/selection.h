/* Which functions the user wants covered. */
#pragma once

#include <fnmatch.h>

#include "code/source_table.h"

static inline bool selection_lists(const char *const *patterns,
                                   const struct function_name *function)
{
    for (; patterns && *patterns; patterns++)
        if (g_strcmp0(*patterns, function->name) == 0 ||
            g_strcmp0(*patterns, function->linkage_name) == 0 ||
            (function->name && fnmatch(*patterns, function->name, 0) == 0))
            return true;
    return false;
}

/* Either list of globs may be NULL. */
static inline bool selection_has(const char *const *only, const char *const *except,
                                 const struct function_name *function)
{
    return (!only || selection_lists(only, function)) && !selection_lists(except, function);
}
