/* What a runtime did at some moment. Recordings store these numbers: add to the end. */
#pragma once

#include <stdbool.h>

enum marker_kind {
    MARKER_COMPILED,
    MARKER_DEOPTIMIZED,
    MARKER_COLLECTED, /* garbage */
    MARKER_SAFEPOINT,
    MARKER_SUPERSEDED, /* by code of a higher tier */
    MARKER_MISSED,     /* compilations that came and went unseen */
    MARKER_ABORTED,    /* a trace that began at this place */
    MARKER_HELD_BACK,  /* from the top tier; without code, all of the process is */
    MARKER_KIND_COUNT,
};

static inline const char *marker_kind_name(enum marker_kind kind)
{
    static const char *const names[MARKER_KIND_COUNT] = {"compiled",  "deoptimized", "collected",
                                                         "safepoint", "superseded",  "missed",
                                                         "aborted",   "held_back"};
    return names[kind];
}

/* These say how things are from then on, and so belong to any later part of a recording. */
static inline bool marker_kind_is_lasting(enum marker_kind kind)
{
    return kind == MARKER_ABORTED || kind == MARKER_HELD_BACK;
}
