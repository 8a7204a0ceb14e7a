/* Which functions the user wants covered. */
#pragma once

#include "code/signature.h"
#include "code/source_table.h"

static inline bool selection_lists(const char *const *patterns,
                                   const struct function_name *function)
{
    for (; patterns && *patterns; patterns++)
        if (signature_matches(*patterns, function->name, function->linkage_name))
            return true;
    return false;
}

/* Either list of globs may be NULL. */
static inline bool selection_has(const char *const *only, const char *const *except,
                                 const struct function_name *function)
{
    return (!only || selection_lists(only, function)) && !selection_lists(except, function);
}
