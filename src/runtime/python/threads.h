/* Finds a thread's PyThreadState, and in it the innermost frame. */
#pragma once

#include "runtime/python/layout.h"

/* The state's field `thread_frame`, or 0 if the thread has no state. Any thread may call it. */
uint64_t python_threads_frame(struct interpreter *python, pid_t tid);
