/* Finds a thread's PyThreadState, and in it the innermost frame. */
#pragma once

#include "runtime/python/layout.h"

/* The state's field `thread_frame`, or 0 if the thread has no state. Any thread may call it. */
uint64_t python_threads_frame(struct interpreter *python, pid_t tid);

void python_threads_note_outermost(struct interpreter *python, pid_t tid, uint64_t frame);

/* For a struct runtime_adapter. A thread has none until a sample has shown its outermost frame. */
char *python_threads_name(void *state, pid_t tid);
