/* What `top` shows, as lines of plain text. The other views print it. */
#pragma once

#include "profile/profile.h"

enum top_view {
    TOP_FUNCTIONS,
    TOP_THREADS,
    TOP_CALLERS,
    TOP_ASSEMBLY,
};

struct top_choice {
    enum top_view view;
    bool has_all_frames;
    char *function; /* its label; for callers and assembly */
    size_t rows;    /* of a table */
};

struct top_page {
    char **head, **body; /* only the body scrolls */
    char **names;        /* of the functions that the first lines of the body stand for */
};

/* It changes the profile, which may be NULL. */
struct top_page top_page_make(struct profile *profile, const struct top_choice *choice);
void top_page_clear(struct top_page *page);
