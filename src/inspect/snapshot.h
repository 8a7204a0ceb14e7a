/* The named stack of every thread of a process, each taken at its own moment. */
#pragma once

#include "runtime/host.h"

/* Text is printable. All but `name` may be NULL. */
struct snapshot_frame {
    uint64_t address; /* of the instruction that runs next in this frame */
    const char *name, *module, *tier, *file;
    uint32_t line;
    bool inlined; /* into the next frame */
    bool guessed; /* its caller is a guess */
};

/* A lock that a thread waits for. */
struct snapshot_wait {
    const char *class; /* NULL if it waits for none */
    uint64_t address;
    pid_t holder; /* 0 if not known */
};

struct snapshot_thread {
    pid_t tid;
    const char *name, *state;
    GArray *frames; /* of struct snapshot_frame, innermost first */
    bool is_whole;
    const char *problem; /* why it has no frames, or NULL */
    struct snapshot_wait wait;
};

struct snapshot {
    pid_t pid;
    GArray *threads;      /* of struct snapshot_thread */
    GPtrArray *deadlocks; /* each a GArray of pid_t; a thread waits for the next, and the last for
                             the first */
    GPtrArray *warnings;  /* of text */
    GStringChunk *text;
};

/* `options` need not say is_snapshot. Fails only if no thread can be read. */
struct snapshot *snapshot_take(pid_t pid, struct runtime_options options, GError **error);
/* NULL if it has none such. */
struct snapshot_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid);

/* A printable copy that lives as long as the snapshot, or NULL for NULL. */
const char *snapshot_keep(struct snapshot *snapshot, const char *text);

void snapshot_destroy(struct snapshot *snapshot);

DEFINE_AUTO(snapshot, snapshot_destroy)
