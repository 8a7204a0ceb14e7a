/* What every page of ours has around its content. A page needs nothing from the network. */
#pragma once

#include <stdio.h>

struct page_parts {
    const char *title; /* markup */
    const char *styles;
    const char *body;   /* markup that precedes the caller's; may be NULL */
    const char *script; /* modules that import each other, end to end; may be NULL */
};

/* The caller writes the rest of the body. No script but this one can run there. */
void page_begin(const struct page_parts *parts, FILE *stream);
