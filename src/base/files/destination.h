/*
 * Where to write, for a path that may lead through /tmp. Anyone can put a link there under a name
 * that we are about to use, and not every kernel is set to refuse it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

struct destination {
    int folder; /* held open, so that nobody can change what the path means */
    char *name; /* no link, unless it is one of /proc's to an open file */
    bool exists;
    struct stat status; /* of the name itself, if it exists */
};

/*
 * Follows the path, but no link that another user has in or below a folder that all may write to.
 * Nor may it end at such a user's pipe. Clear `destination` either way; a zeroed one may be too.
 */
bool destination_find(struct destination *destination, const char *path, GError **error);
void destination_clear(struct destination *destination);

/* Makes a private folder and those that lead to it, with the same care. */
bool destination_make_folder(const char *path, GError **error);
