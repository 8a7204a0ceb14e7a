/*
 * GLib's MIN, MAX and CLAMP evaluate an argument twice. If it reads another process's memory, the
 * second value escapes the bound that the first was checked against. These evaluate each once.
 */
#pragma once

#include <glib.h>

#define MIN_MAX_PICK(a, b, is_before, first, second) \
    __extension__({ \
        __typeof__(1 ? (a) : (b))(first) = (a), (second) = (b); \
        (first) is_before(second) ? (first) : (second); \
    })

#undef MIN
#undef MAX
#undef CLAMP
#define MIN(a, b) MIN_MAX_PICK(a, b, <, G_PASTE(first_, __COUNTER__), G_PASTE(second_, __COUNTER__))
#define MAX(a, b) MIN_MAX_PICK(a, b, >, G_PASTE(first_, __COUNTER__), G_PASTE(second_, __COUNTER__))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
