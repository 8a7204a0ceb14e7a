/* Reads a thread's Python frames, at the moment of a sample. */
#pragma once

#include "runtime/python/layout.h"

/* For a struct language. */
bool python_frames_read(struct interpreter *python, const struct script_stack *stack,
                        GArray *frames);
