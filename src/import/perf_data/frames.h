/* The frames of a sample that perf took: from its copy of the stack, or else its call chain. */
#pragma once

#include "import/perf_data/head.h"
#include "record/sink.h"
#include "sampler/perf/decode.h"

/* The kernel that was recorded. Its code has names only if it is the one that runs here. */
struct perf_data_kernel {
    struct image *running;
    struct code *nameless;
    uint64_t start, end;
    uint64_t shift; /* from its addresses then to those now */
    bool is_running, was_sampled;
};

void perf_data_kernel_init(struct perf_data_kernel *kernel);
void perf_data_kernel_clear(struct perf_data_kernel *kernel);
/* Takes a mapping in the kernel. */
void perf_data_kernel_map(struct perf_data_kernel *kernel, const struct perf_data_head *head,
                          const struct map_entry *entry);

/* `walk` lacks only registers and stack, and its `arch` is NULL if we do not know that. */
struct sink_stack perf_data_find_frames(struct unwind_walk *walk, struct perf_data_kernel *kernel,
                                        const struct perf_sample *sample,
                                        const struct perf_event_attr *attribute);
