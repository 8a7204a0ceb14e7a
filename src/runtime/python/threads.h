/* Finds a thread's PyThreadState, and in it the innermost frame. Any thread may call these. */
#pragma once

#include "runtime/python/functions.h"

struct python_threads *python_threads_create(const struct python *python);
void python_threads_destroy(struct python_threads *threads);

/* The state's field `thread_frame`, or 0 if the thread has no state. */
uint64_t python_threads_frame(struct python_threads *threads, pid_t tid);
