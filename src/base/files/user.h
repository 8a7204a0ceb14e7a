/*
 * Reading files with another user's rights. A program chooses the names of its source and debug
 * files, and root must not read for it what it could not read itself. A user of 0 restricts
 * nothing, and neither does any other unless we are root.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    USER_STRANGER = 65533
}; /* a reserved id that owns nothing, as a user or as a group */

/* A user who may read no more than either of these. */
uid_t user_narrow(uid_t first, uid_t second);

/* The calling thread's own rights, while it has another's. */
struct user_rights {
    GArray *groups; /* NULL if nothing has changed */
    gid_t group;
    int death_signal;
};

/* Gives this thread alone the user's rights, until user_leave(). False if root may not do that. */
bool user_enter(struct user_rights *own, uid_t user);
void user_leave(struct user_rights *own);

/* As file_open_regular(). `root` is NULL, or the folder that the path cannot leave. */
int user_open_regular(uid_t user, const char *root, const char *path);
