/* Pieces of text that need not end in a NUL. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct span {
    const char *start;
    size_t length;
};

/* The content of a text file, without a byte-order mark. */
struct span span_of_text(GBytes *content);

struct span span_trim(struct span text);

/* Moves what precedes the next separator from `text` to `piece`. False when `text` is empty. */
bool span_split(struct span *text, char separator, struct span *piece);

/* The same for a line, which is trimmed. */
bool span_next_line(struct span *text, struct span *line);
