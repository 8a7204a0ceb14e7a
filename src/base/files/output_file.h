/*
 * A file that replaces its destination only on commit, so that a failure leaves what was there.
 * "-" is standard output. Pipes and devices are written in place. New files are private to the
 * user, because they hold the names and code of a program.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/auto.h"
#include "base/files/destination.h"

struct output_file {
    FILE *stream;
    char *path;          /* for messages */
    bool is_replacement; /* false when written in place, or committed */

    /* Private. */
    struct destination destination;
    char *temporary;
    bool has_temporary_name;
};

struct output_file *output_file_create(const char *path, GError **error);

/* Flushes and moves the file into place. It may be written to afterwards. */
bool output_file_commit(struct output_file *file, GError **error);

/* Removes a file that was committed, unless another has taken its name. */
void output_file_remove(const struct output_file *file);

/* Removes the file unless it was committed. */
void output_file_destroy(struct output_file *file);

/* Describes errno after a failed write, with the cure. Returns false. */
bool output_file_failed(const char *path, GError **error);

DEFINE_AUTO(output_file, output_file_destroy)
