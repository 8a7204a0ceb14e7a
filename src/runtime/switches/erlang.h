/* The BEAM, which runs Erlang and Elixir. */
#pragma once

#include "runtime/runtime.h"

/* Whether the emulator that the command will start has a JIT. Any other refuses +JPperf. */
bool erlang_has_jit(const struct runtime_launch *launch);

/* Whether the frame is the first of an Erlang process, which has a stack of its own. */
bool erlang_is_root(const struct unwind_walk *walk);
