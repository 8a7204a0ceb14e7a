/* The text of a profile's source files, as far as this machine has it. */
#pragma once

#include "profile/profile.h"

enum source_state {
    SOURCE_MISSING,
    SOURCE_FOUND,
    SOURCE_CHANGED, /* found, but it is not what the program was recorded with */
};

const char *source_state_name(enum source_state state);

struct source_text {
    const char *file; /* as the profile names it */
    enum source_state state;
    char *path;          /* where it was found, or NULL */
    uint32_t line_count; /* 0 if it is missing */
    GBytes *content;
    GArray *line_starts;
};

/*
 * A file is looked for under each of `folders` (NULL-terminated, or NULL) by ever shorter tails of
 * its name, then where the recording had it. One that is known to be unchanged wins. Root reads
 * them with the rights of the profile's user.
 */
struct source_finder *source_finder_create(const struct profile *profile,
                                           const char *const *folders);
void source_finder_destroy(struct source_finder *finder);

/* Never NULL. Each file is read once, and the result lives as long as the finder. */
const struct source_text *source_finder_get(struct source_finder *finder, const char *file);

/* A printable copy of a line, counted from 1, with tabs as spaces. NULL if there is none. */
char *source_text_line(const struct source_text *text, uint32_t line);

DEFINE_AUTO(source_finder, source_finder_destroy)
