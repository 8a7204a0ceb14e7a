/* Reads a thread's PHP frames, at the moment of a sample. */
#pragma once

#include "runtime/php/layout.h"

/* For a struct language. */
bool php_frames_read(struct interpreter *php, const struct script_stack *stack, GArray *frames);
