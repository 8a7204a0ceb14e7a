/*
 * Debug files from the servers in DEBUGINFOD_URLS, fetched in the background. A command waits for
 * them for a limited time in all, so this module's state is one for the whole process.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DEBUGINFOD_WAIT_VARIABLE "JITSCOPE_DEBUGINFOD_WAIT"

struct debuginfod_progress {
    unsigned files;                         /* that have yet to arrive; 0 when a wait ends */
    uint64_t bytes;                         /* of those, so far */
    uint64_t waited_before, waited, budget; /* nanoseconds; the first is as of the last report */
};

/* `listener` may be NULL. It is called often during a wait, on the thread that waits. */
void debuginfod_listen(void (*listener)(const struct debuginfod_progress *progress));

/* How long all waits together may take. */
void debuginfod_set_budget(uint64_t budget);

/* The user wants us to end, so waits get at most a second more. */
void debuginfod_hurry(void);

/* From now on debuginfod_ask() does not wait on the calling thread. */
void debuginfod_never_wait(void);

/* The file's path, or NULL. `name` is that of the module, for messages. */
char *debuginfod_ask(const char *build_id, const char *name, bool *is_pending);

enum debuginfod_state {
    DEBUGINFOD_PENDING,
    DEBUGINFOD_ARRIVED,
    DEBUGINFOD_ABSENT,
};

/* Of a file that has been asked for. */
enum debuginfod_state debuginfod_check(const char *build_id);

bool debuginfod_is_busy(void);

/* Waits for all files. A blocked signal that asks us to end uses up the budget. */
void debuginfod_wait(void);

/* A warning about the files that are late or have failed, or NULL. No server need have them all. */
char *debuginfod_complaint(void);

/* Cancels all fetches. Returns the complaint, unless someone has taken it before. */
char *debuginfod_finish(void);
