/*
 * NODE_OPTIONS can ask only for a map of function names. A dump, with bytes and lines, needs flags
 * on the command line. So a link to jitscope stands in for `node`, adds them and execs Node.
 *
 * The dump goes into our folder. Before Node 22, V8 can write it only into the current one: there
 * the stand-in puts a link of that name, which a preload removes before the program's code runs.
 */
#pragma once

#include "runtime/runtime.h"

struct stand_in {
    char *folder; /* NULL if there is no stand-in */
    int lock;     /* held while we record, so that a stand-in can tell */
};

/* Puts the stand-in in the way of a launch that is Node itself, or has Node in PATH, or both. */
void stand_in_install(struct stand_in *stand_in, struct runtime_host *host,
                      struct runtime_launch *launch, bool is_direct, const char *node_in_path);
void stand_in_clear(struct stand_in *stand_in, struct runtime_host *host);

/* Does not return if this process was started as a stand-in. */
void stand_in_run(char **argv);

/* What the stand-in did for a process. */
struct stand_in_note {
    unsigned wishes; /* of the user */
    bool added_flags;
};

bool stand_in_read_note(const struct stand_in *stand_in, pid_t own_pid, struct stand_in_note *note);

/*
 * Removes the note, the dump and the log of a process. If it `runs_on`, the link is left to its
 * preload: without it, a Node that is still starting would make a real dump in its place.
 */
void stand_in_tidy(const struct stand_in *stand_in, pid_t own_pid, bool runs_on);
