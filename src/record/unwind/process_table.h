/* The processes and threads that we follow, as the sampler's events make and end them. */
#pragma once

#include "record/sink.h"
#include "record/unwind/deep_stack.h"
#include "record/unwind/process_streams.h"
#include "record/unwind/thread_name.h"
#include "runtime/host.h"
#include "sampler/batch.h"

struct tracked_process {
    struct runtime_process *runtime;
    const struct sink *sinks;
    char *name;
    bool has_inherited_name; /* then its first thread may still give it one */
    unsigned thread_count;
    struct process_streams streams;
    bool is_polled; /* since the batch began, and since its last new mapping */
};

/* It holds the images of its frames. */
struct kept_stack {
    GArray *frames; /* NULL: none */
    size_t kernel_frames;
    bool is_whole, is_too_deep;
};

struct tracked_thread {
    struct tracked_process *process;
    pid_t tid;
    struct thread_name name;
    bool has_run; /* while sampling was on */
    struct deep_stack deep;
    struct thread_allocations allocations;
    /* For wall time: where it was last seen so, and the number of that block. */
    struct kept_stack running, blocked;
    uint32_t block;
};

struct sink_thread tracked_thread_describe(const struct tracked_thread *thread);

struct process_table {
    struct runtime_host *host;
    const struct sink *sinks;        /* which hear of each end */
    GHashTable *processes, *threads; /* by their ids */
    uint64_t ended_processes;
};

void process_table_init(struct process_table *table, struct runtime_host *host,
                        const struct sink *sinks);
/* Lets go of the processes that still run. */
void process_table_clear(struct process_table *table);

/* A process of ours that has yet to exec. */
void process_table_expect(struct process_table *table, const struct target *target);
/* One that already runs. */
void process_table_adopt(struct process_table *table, const struct target *target);

/* Follows any event but a sample. */
void process_table_apply(struct process_table *table, const struct batch *batch,
                         const struct event *event);

/* The event's thread, with its process brought to the event's time. Never NULL. */
struct tracked_thread *process_table_thread_at(struct process_table *table,
                                               const struct event *event);

/* As an exit event does. The process ends if that leaves it no thread. */
void process_table_end_thread(struct process_table *table, pid_t pid, pid_t tid);

/* NULL if we do not know it, or it has ended. */
struct tracked_thread *process_table_find_thread(const struct process_table *table, pid_t tid);

/* Asks the runtimes of all processes what is new, which otherwise waits for a process's sample. */
void process_table_poll(struct process_table *table);

/* Call it after each batch, so that idle processes move on too. */
void process_table_catch_up(struct process_table *table, uint64_t time);

void process_table_visit(const struct process_table *table,
                         void (*visit)(void *context, struct runtime_process *process),
                         void *context);
