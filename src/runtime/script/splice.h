/* Puts a script's frames into a native stack, each as a caller of the entry that runs it. */
#pragma once

#include "runtime/script/interpreter.h"

/* For a struct runtime_adapter. It leaves the frames as they are unless the two stacks agree. */
void interpreter_splice(void *state, GArray *frames, struct cursor script);
