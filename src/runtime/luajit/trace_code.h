/* One trace, as code. */
#pragma once

#include "runtime/luajit/functions.h"
#include "runtime/luajit/layout.h"

/* Named by the function and line where it starts. NULL if its instructions cannot be read. */
struct code *luajit_trace_create_code(const struct luajit_trace *trace, const struct target *target,
                                      struct luajit_functions *functions);

/* NULL unless the code is a trace. */
const struct luajit_trace *luajit_trace_of(const struct code *code);
