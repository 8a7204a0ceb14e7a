/* A warning that is worth saying when a recording is made and in `info`, but not in every view. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ADVICE_ON_INLINING "lines and inlined calls are approximate in "

static inline bool advice_is_said_once(const char *warning)
{
    return g_str_has_prefix(warning, ADVICE_ON_INLINING);
}
