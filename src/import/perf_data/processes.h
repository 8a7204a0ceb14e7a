/*
 * The processes and threads of a perf.data file, as its records make them. Nothing here reads a
 * running process's memory, and a file is opened only when a sample needs it.
 */
#pragma once

#include "import/perf_data/files.h"
#include "import/perf_data/record.h"
#include "record/unwind/stack_table.h"
#include "runtime/host.h"

struct perf_data_processes {
    const struct perf_data_head *head;
    struct perf_data_files *files;
    struct runtime_host *host;
    GHashTable *processes, *threads; /* by their ids */
};

struct perf_data_thread {
    pid_t pid, tid;
    char *name;
    uint32_t id; /* in the profile; 0 until it is sampled under this name */
    struct stack_trail trail;
};

/* Fill in the head, the files and the host first. */
void perf_data_processes_init(struct perf_data_processes *all);
void perf_data_processes_clear(struct perf_data_processes *all);

/* Follows a fork, an exec, a new name or a user's mapping, and ignores other records. */
void perf_data_processes_apply(struct perf_data_processes *all,
                               const struct perf_data_record *record);

/* Never NULL. */
struct perf_data_thread *perf_data_processes_thread(struct perf_data_processes *all, pid_t pid,
                                                    pid_t tid);

/* The name that the process got at its exec, or else its main thread's first. Never NULL. */
const char *perf_data_processes_program(struct perf_data_processes *all, pid_t pid);

/* A walk in the process as it was at `time`, with only its space, hooks and time. */
struct unwind_walk perf_data_processes_walk(struct perf_data_processes *all, pid_t pid,
                                            uint64_t time);

/* Reads a mapping's record. The path lies in the record. */
struct map_entry perf_data_read_mapping(const struct perf_data_record *record, pid_t *pid);
