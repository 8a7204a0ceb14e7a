/* The files of `record --every`: their names, how many stay, and the command that runs on each. */
#pragma once

#include "cli/record/output.h"
#include "record/write/series.h"

struct record_series_options {
    char *every, *keep, *command; /* as the user gave them, or NULL */
};

struct record_series {
    struct series series;
    struct record_output *output; /* the naming thread's, while the recorder runs */
    uint64_t date;                /* likewise: when that file began */
    const char *template, *command;
    guint64 keep;                 /* 0: all */
    struct export_queue *exports; /* NULL until a file is complete */
    GAsyncQueue *finished;        /* of struct finished_file */

    /* The main thread's. */
    GQueue kept;    /* of paths */
    GQueue waiting; /* of the files that the command has yet to get */
    pid_t runner;
    char *running; /* the path that it was given */
    uint64_t file_count, mishaps;
};

/* Checks the options. Without --every, the series has no interval and nothing else is needed. */
bool record_series_init(struct record_series *series, const struct record_series_options *options,
                        GError **error);

/* Opens the first file in `output`, with a name made from `template`. */
bool record_series_open(struct record_series *series, struct record_output *output,
                        const char *template, const char *format_name, GError **error);

/* Call it when the recorder has finished: waits for the exports, and closes the last file. */
bool record_series_close(struct record_series *series, GError **error);

/* Removes old files and moves the command on, without waiting. Returns whether work remains. */
bool record_series_tend(void *context);

/* Ends a command that still runs, and says how many files it has not dealt with. */
void record_series_conclude(struct record_series *series);

void record_series_clear(struct record_series *series);
