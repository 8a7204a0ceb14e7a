/*
 * The files that a perf.data names. They may have changed since, or be another machine's, and
 * another build's names would be worse than none.
 */
#pragma once

#include "code/elf/image.h"
#include "import/perf_data/head.h"
#include "profile/profile.h"
#include "runtime/runtime.h"
#include "target/maps.h"

/* `path` is that of the perf.data. */
struct perf_data_files *perf_data_files_create(const struct perf_data_head *head, const char *path);
void perf_data_files_destroy(struct perf_data_files *files);

/* NULL unless it is the very file that was mapped. `files` keeps the reference. */
struct elf_image *perf_data_files_load(struct perf_data_files *files,
                                       const struct map_entry *mapping);

/*
 * Opens the process's jitdump or perf map: a copy beside the perf.data, or else at its path. Else
 * -1. A link, or a stranger's file, gets a warning and sets `was_refused`, which may be NULL.
 */
int perf_data_files_open(const struct perf_data_files *files, struct runtime_process *process,
                         const char *path, bool *was_refused);

/* Notes a file for want of which some code has no name. */
void perf_data_files_miss(struct perf_data_files *files, const char *path);
void perf_data_files_warn(const struct perf_data_files *files, struct profile *profile);
