/* The folder by which the recorder (stand_in.c) and the stand-in (stand_in_run.c) talk. */
#pragma once

#include <glib.h>

#define LINK "bin/node" /* bin/ is in PATH */
#define PRELOAD "jitscope-preload.cjs"
#define NOTE_PREFIX "note-"
#define USUAL_NODE "usual-node" /* for a stand-in that finds none in PATH */

/* Names the real Node to the stand-in of a direct launch. */
#define NODE_VARIABLE "JITSCOPE_NODE"

/* A note's lines are the wishes, whether flags were added, and the path of the dump's link. */
static inline char *note_path(const char *folder, pid_t own_pid)
{
    return g_strdup_printf("%s/" NOTE_PREFIX "%d", folder, own_pid);
}

static inline char *log_path(const char *folder, pid_t own_pid)
{
    return g_strdup_printf("%s/v8-%d.log", folder, own_pid);
}

static inline char *dump_path(const char *folder, pid_t own_pid)
{
    return g_strdup_printf("%s/jit-%d.dump", folder, own_pid);
}
