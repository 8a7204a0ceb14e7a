/*
 * V8 maps its builtins a second time, within reach of a short call from generated code, and
 * announces only one of the two places. Frames in the copy are shown as frames in the original.
 */
#pragma once

#include "runtime/runtime.h"

struct builtins {
    struct elf_image *engine; /* the file that holds V8 */
    uint64_t bias;            /* of its first mapping */
};

/* Takes over the process's other mappings of the engine. */
void builtins_cover_copies(const struct builtins *builtins, struct runtime_process *process);

/* Moves the walk's current frame to the original, if it is in a copy. */
void builtins_redirect(const struct builtins *builtins, struct unwind_walk *walk);
