/*
 * One download from debuginfod, in a process of its own. The client can block for minutes where
 * nothing cancels it, and brings all of curl with it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* That process is this program with this word and a build id, for debuginfod_fetch_serve(). */
#define DEBUGINFOD_FETCH_COMMAND "__fetch"

/* All zeros is one that has yet to start. */
struct debuginfod_fetch {
    pid_t pid; /* while it runs */
    int socket;
    uint64_t bytes;
    bool has_ended;
    char *path;  /* of the file in the client's cache, if it has arrived */
    int failure; /* or else an errno: ENOENT if no server has it, ELIBACC without the client */
};

void debuginfod_fetch_start(struct debuginfod_fetch *fetch, const char *build_id);

/* Updates the fields, without waiting. */
void debuginfod_fetch_poll(struct debuginfod_fetch *fetch);

/* One that still runs removes its partial file and ends. */
void debuginfod_fetch_clear(struct debuginfod_fetch *fetch);

_Noreturn void debuginfod_fetch_serve(const char *build_id);
