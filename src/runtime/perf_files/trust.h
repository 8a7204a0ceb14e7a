/* Dumps and maps lie in shared folders under guessable names, and outlive their pids. */
#pragma once

#include <sys/stat.h>

#include "target/target.h"

#define TRUST_WRONG_OWNER "belongs to another user"

/* Whether the file is the process's user's, or root's. */
bool trust_owner(const struct target *target, const struct stat *status);

/*
 * Opens a file in a folder for reading, if the process may have written it. Otherwise returns -1,
 * and if the file exists sets `objection` to a static phrase such as "is a link".
 */
int trust_open(const struct target *target, int folder, const char *name, const char **objection);

/* The same with another rule for the file's owner. */
int trust_open_if(bool (*is_trusted)(const void *context, const struct stat *status),
                  const void *context, int folder, const char *name, const char **objection);

/* Whether the file was last written before the process began. */
bool trust_is_stale(const struct target *target, const struct stat *status);
