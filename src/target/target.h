/* A process, seen from outside. It may be gone at any moment, so everything here can fail. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/binary/memory.h"

struct target {
    pid_t pid;
    pid_t own_pid;       /* what it calls itself, in its pid namespace */
    uid_t uid;           /* the owner of the files that it makes */
    bool has_own_root;   /* its paths are not ours: another mount namespace, or a chroot */
    bool is_recorded;    /* we know it from a file, and its pid may be another's by now */
    uint64_t start_time; /* on our clock */
};

/* Fills in what /proc says now. If the process is gone, the fields stay as they were. */
void target_refresh(struct target *target);

/* A process that we did not see start. Fails, with the cure, if there is none or it is not ours. */
bool target_find(struct target *target, pid_t pid, GError **error);

/* Whether it is gone, or only waits for its parent to notice. */
bool target_has_ended(pid_t pid);

/* Returns how many bytes could be read from the start; errno says why not more. */
size_t target_read_some(const struct target *target, uint64_t address, void *buffer, size_t size);

static inline bool target_read(const struct target *target, uint64_t address, void *buffer,
                               size_t size)
{
    return target_read_some(target, address, buffer, size) == size;
}

/* Only where the process itself may write. */
bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size);

/* Also where it may not. A page of a file becomes its own copy, and the file stays as it is. */
bool target_force_write(const struct target *target, uint64_t address, const void *bytes,
                        size_t size);

struct memory target_memory(const struct target *target);

/* Opens a regular file for reading, by the absolute path that the process knows it by. Else -1. */
int target_open(const struct target *target, const char *path);

/* An O_PATH descriptor for one of its folders, or -1. */
int target_open_folder(const struct target *target, const char *path);

/* These return NULL when the process is gone. */
char **target_arguments(const struct target *target);
char **target_environment(const struct target *target);
char *target_link(const struct target *target, const char *name); /* "cwd", "exe" */
char *target_cgroup(pid_t pid);                                   /* the text of that file */
char *target_thread_name(pid_t pid, pid_t tid);
char *target_program_name(pid_t pid); /* even if its first thread has taken another name */

/* The ids of its threads, as an array of pid_t; empty when it is gone. */
GArray *target_threads(pid_t pid);

struct cpu_ticks {
    uint64_t user, kernel;
};

/* Adds the time of the process, and of the children that it has waited for. */
void target_add_cpu_ticks(pid_t pid, struct cpu_ticks *ticks);
