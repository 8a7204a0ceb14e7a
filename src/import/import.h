/* Opens a file of any format that we read, recognising it by its content. */
#pragma once

#include "profile/profile.h"

enum import_confidence {
    IMPORT_NO,
    IMPORT_PLAUSIBLE, /* text with a line that fits */
    IMPORT_LIKELY,
    IMPORT_CERTAIN, /* a magic number */
};

struct import_input {
    const char *path;
    GBytes *content;
    bool is_mapped; /* the content is the file itself, and no copy */
};

/* import/reader_NAME.c defines `const struct import_reader reader_NAME`. */
struct import_reader {
    const char *description; /* "a jitdump" */
    enum import_confidence (*recognize)(GBytes *content);
    /* Damage that leaves something to show is a warning in the profile, not an error. */
    bool (*read)(const struct import_input *input, struct profile *profile, GError **error);
};

/* Makes a profile that a reader has filled ready for the views, as opening a file does. */
bool import_finish(struct profile *profile, GError **error);

struct profile *import_open(const char *path, GError **error);

/* Fails if two of the paths are one file. NULL ends the list. */
bool import_check_distinct(const char *const *paths, GError **error);

/* Opens one file or more, and merges them in that order (profile/merge.h). NULL ends the list. */
struct profile *import_open_all(const char *const *paths, GError **error);
