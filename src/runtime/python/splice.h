/* Puts Python's frames into a native stack, each as a caller of the interpreter that runs it. */
#pragma once

#include "runtime/python/frames.h"
#include "runtime/runtime.h"

struct python_splicer {
    struct runtime_process *process;
    struct elf_image *file; /* that holds the interpreter */
    const struct python_layout *layout;
    struct python_reader *reader;
};

bool python_is_interpreter(const struct python_splicer *splicer, const struct unwind_frame *frame);

/* Leaves the frames as they are unless the two stacks agree. */
void python_splice(const struct python_splicer *splicer, GArray *frames, const GArray *script);
