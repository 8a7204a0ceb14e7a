/* All the adapters as one, for whoever follows processes: the recorder, `stack`, `patch`. */
#pragma once

#include "runtime/runtime.h"

/* Any function may be NULL. */
struct runtime_listener {
    /* `is_late`: samples have been unwound in it before it was known. */
    void (*loaded)(void *context, struct runtime_process *process, struct code *code, bool is_late);
    void (*unloaded)(void *context, struct code *code, uint64_t time);
    void (*warned)(void *context, const char *warning);
    void *context;
    void (*marked_region)(void *context, bool is_open, uint64_t time);
    void (*marked)(void *context, struct runtime_process *process,
                   const struct runtime_marker *marker);
};

/* For --help: a line for each setting. */
char *runtime_describe_settings(void);

/* What `options` points at must outlive the host. */
struct runtime_host *runtime_host_create(const struct runtime_options *options,
                                         struct runtime_listener listener, GError **error);
/* For these two, its processes must have been destroyed. The first may bring warnings. */
void runtime_host_conclude(struct runtime_host *host);
void runtime_host_destroy(struct runtime_host *host);

void runtime_host_prepare_launch(struct runtime_host *host, struct runtime_launch *launch);
/* Whether the command may start a runtime whose allocations can be sampled. */
bool runtime_launch_may_sample_allocations(const struct runtime_launch *launch, GError **error);
void runtime_launch_clear(struct runtime_launch *launch);

/* With nothing mapped. */
struct runtime_process *runtime_process_create(struct runtime_host *host,
                                               const struct target *target, uint64_t time);
/* A process that already runs, with its mappings and the code that it has announced. */
struct runtime_process *runtime_process_attach(struct runtime_host *host,
                                               const struct target *target);
struct runtime_process *runtime_process_fork(struct runtime_process *parent, pid_t pid,
                                             uint64_t time);
void runtime_process_destroy(struct runtime_process *process, enum runtime_end end);

void runtime_process_map(struct runtime_process *process, const struct map_entry *entry);
/* Takes in the executable mappings of /proc/PID/maps that we lack. */
void runtime_process_rescan(struct runtime_process *process);

/* Asks the adapters what is new. It takes effect as the process is advanced. */
void runtime_process_poll(struct runtime_process *process);
/* Lets go of generated code whose memory is gone, once enough has been added since the last time.
 */
void runtime_process_sweep(struct runtime_process *process);

/* Brings the address space forward. No frame of an earlier walk may be used afterwards. */
void runtime_process_advance(struct runtime_process *process, uint64_t time);
/* Brings it to the present, with all the code that exists, sampled or not. */
void runtime_process_list_code(struct runtime_process *process);

/* A walk that lacks only its thread, registers, stack and array of frames. */
struct unwind_walk runtime_process_walk(struct runtime_process *process);

/* These two are as in struct runtime_adapter. The reader is the process's, and may be NULL. */
struct script_reader *runtime_process_script_reader(struct runtime_process *process,
                                                    const GArray *frames);
void runtime_process_splice(struct runtime_process *process, GArray *frames, struct cursor script);

/* So are these two, for the first adapter that has one. */
struct allocation_sampler *runtime_process_allocation_sampler(struct runtime_process *process,
                                                              GError **error);
struct lock_reader *runtime_process_lock_reader(struct runtime_process *process);

/* Call it before editing the code. It fails if a runtime may go on moving that. */
bool runtime_process_keep_in_place(struct runtime_process *process, const struct code *code,
                                   GError **error);

/* NULL if no runtime knows a better one than the kernel. */
char *runtime_process_thread_name(struct runtime_process *process, pid_t tid);

DEFINE_AUTO(runtime_host, runtime_host_destroy)
