/*
 * The sink that writes a recording. It numbers stacks and threads on the unwinding thread, and
 * leaves names and the disk to a write stage (record/write/write_stage.h).
 */
#pragma once

#include "record/sink.h"
#include "record/write/write_stage.h"

/* `path` is for messages. `series` is NULL, or how to go on when the file is long enough. */
struct file_sink *file_sink_create(FILE *stream, const char *path, const struct series *series);
void file_sink_destroy(struct file_sink *file);

extern const struct sink_type file_sink_type;

/* The first file is in place, so a series may move on from it. */
void file_sink_allow_next_file(struct file_sink *file);

/* Call it when nothing more will come. It waits until all is written. */
bool file_sink_finish(struct file_sink *file, GError **error);

/* After finishing. */
const struct write_stage_outcome *file_sink_outcome(const struct file_sink *file);

DEFINE_AUTO(file_sink, file_sink_destroy)
