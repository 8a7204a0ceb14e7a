/* The processes and threads that we follow, as the sampler's events make and end them. */
#pragma once

#include "record/stack_table.h"
#include "record/thread_name.h"
#include "runtime/host.h"
#include "sampler/batch.h"

/* Threads may have any name, so a process has a row of its own in the thread table, unsampled. */
struct process_name {
    char *text;
    uint32_t row; /* 0 until one of its threads is sampled */
    bool row_is_sent;
    bool is_inherited; /* then its first thread may still give it one */
};

struct family_process {
    struct runtime_process *runtime;
    struct process_name name;
    unsigned thread_count;
    bool is_polled; /* since the batch began, and since its last new mapping */
};

struct known_stack {
    uint32_t id; /* 0: none */
    bool is_whole, is_too_deep;
};

struct family_thread {
    struct family_process *process;
    pid_t tid;
    struct thread_name name;
    bool has_run; /* while sampling was on */
    struct stack_trail trail;
    struct join *join; /* NULL unless it has been deep */
    uint64_t last_cut;
    struct known_stack running, blocked; /* where it was last seen so */
    uint32_t block;                      /* the number of that block */
};

struct family {
    struct runtime_host *host;
    GHashTable *processes, *threads; /* by their ids */
    uint64_t ended_processes;
};

void family_init(struct family *family, struct runtime_host *host);
/* Lets go of the processes that still run. */
void family_clear(struct family *family);

/* A process of ours that has yet to exec. */
void family_expect(struct family *family, const struct target *target);
/* One that already runs. */
void family_adopt(struct family *family, const struct target *target);

/* Follows any event but a sample. */
void family_apply(struct family *family, const struct batch *batch, const struct event *event);

/* The event's thread, with its process brought to the event's time. Never NULL. */
struct family_thread *family_thread_at(struct family *family, const struct event *event);

/* NULL if we do not know it, or it has ended. */
struct family_thread *family_find_thread(const struct family *family, pid_t tid);

/* Asks the runtimes of all processes what is new, which otherwise waits for a process's sample. */
void family_poll(struct family *family);

/* Call it after each batch, so that idle processes move on too. */
void family_catch_up(struct family *family, uint64_t time);

void family_visit(const struct family *family,
                  void (*visit)(void *context, struct runtime_process *process), void *context);
