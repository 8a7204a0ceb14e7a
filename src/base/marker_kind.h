/* What a runtime did at some moment. Recordings store these numbers: add to the end. */
#pragma once

enum marker_kind {
    MARKER_COMPILED,
    MARKER_DEOPTIMIZED,
    MARKER_COLLECTED, /* garbage */
    MARKER_KIND_COUNT,
};

static inline const char *marker_kind_name(enum marker_kind kind)
{
    static const char *const names[MARKER_KIND_COUNT] = {"compiled", "deoptimized", "collected"};
    return names[kind];
}
