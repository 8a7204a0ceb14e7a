/*
 * The processes and threads of a perf.data file, as its records make them. Nothing here reads a
 * running process's memory, and a file is opened only when a sample needs it.
 */
#pragma once

#include "import/perf_data/files.h"
#include "import/perf_data/head.h"
#include "runtime/host.h"
#include "sampler/perf/decode.h"

struct perf_data_processes {
    const struct perf_data_head *head;
    struct perf_data_files *files;
    struct runtime_host *host;
    GHashTable *processes, *threads; /* by their ids */
    uint32_t name_count;
};

struct perf_data_thread {
    pid_t pid, tid;
    char *name;
    uint32_t name_serial; /* as in struct sink_thread */
};

/* Fill in the head, the files and the host first. */
void perf_data_processes_init(struct perf_data_processes *all);
void perf_data_processes_clear(struct perf_data_processes *all);

/* Follows a fork, an exec, a new name or a user's mapping, and ignores other records. */
void perf_data_processes_apply(struct perf_data_processes *all, const struct perf_record *record);

/* Never NULL. */
struct perf_data_thread *perf_data_processes_thread(struct perf_data_processes *all, pid_t pid,
                                                    pid_t tid);

/* The name that the process got at its exec, or else its main thread's first. Never NULL. */
const char *perf_data_processes_program(struct perf_data_processes *all, pid_t pid);

/* A walk in the process as it was at `time`, with only its space, hooks and time. */
struct unwind_walk perf_data_processes_walk(struct perf_data_processes *all, pid_t pid,
                                            uint64_t time);
