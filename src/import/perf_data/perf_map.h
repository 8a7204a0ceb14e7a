/* The perf map of a process that perf recorded. */
#pragma once

#include "import/perf_data/files.h"
#include "runtime/runtime.h"

/* Publishes its functions, if there is one. With `only_gaps`, a jitdump has the first word. */
void perf_data_read_map(struct runtime_process *process, const struct perf_data_files *files,
                        bool only_gaps);
