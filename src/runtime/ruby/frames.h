/* Reads a thread's Ruby frames, at the moment of a sample. */
#pragma once

#include "runtime/ruby/layout.h"

/* For a struct language. */
bool ruby_frames_read(struct interpreter *ruby, const struct script_stack *stack, GArray *frames);
