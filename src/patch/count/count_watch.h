/* A sink of the recorder that counts the chosen functions, each time that they are compiled. */
#pragma once

#include <stdio.h>

#include "cover/live/watch_options.h"
#include "runtime/runtime.h"
#include "target/start_hold.h"

/* What the arguments point at must outlive the result. `start` may be NULL; it gets released. */
struct count_watch *count_watch_create(const struct watch_options *options,
                                       struct start_hold *start);
void count_watch_destroy(struct count_watch *watch);

/* These take the calls of the sink. The context is the watch. */
void count_watch_load(void *context, struct runtime_process *process, struct code *code,
                      bool is_late);
void count_watch_unload(void *context, struct code *code, uint64_t time);
void count_watch_forget(void *context, pid_t pid, pid_t tid);
void count_watch_visit(void *context, struct runtime_process *process);

/* Any thread may call it. Each process loses its probes at its next visit. */
void count_watch_end(struct count_watch *watch);

/* For when the recorder has finished. Returns how many functions there were. */
size_t count_watch_write(struct count_watch *watch, FILE *stream);

DEFINE_AUTO(count_watch, count_watch_destroy)
