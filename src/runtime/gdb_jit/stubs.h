/* A JIT's linker reaches far or lazy functions through one-jump stubs, which no object lists. */
#pragma once

#include "runtime/runtime.h"

/* Does nothing unless such a stub is at the address. */
void gdb_jit_stub_publish(struct runtime_process *process, uint64_t address);

enum unwind_step gdb_jit_stub_step(struct unwind_walk *walk);
