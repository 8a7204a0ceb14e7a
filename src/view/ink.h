/* A stream for people, and the few styles that text on it may have. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct ink {
    FILE *stream;
    bool colour;
};

enum ink_style {
    INK_PLAIN,
    INK_TITLE,
    INK_FAINT,
    INK_DOUBT, /* what is lost or guessed, when there is enough of it to matter */
    INK_HOT,
};

void ink_print(const struct ink *ink, enum ink_style style, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
