/* Exports the files of `record --every` on a thread of its own, so that recording never waits. */
#pragma once

#include "cli/record/file_script.h"
#include "cli/record/output.h"

/* Each struct finished_file goes to `finished` in the end, and those that were exported in order.
 */
struct export_queue *export_queue_start(GAsyncQueue *finished);

/*
 * Takes both, and leaves `output` ready to be opened again. If too many are waiting, the recording
 * stays in place of its export. Fails if an earlier export did, and then takes neither.
 */
bool export_queue_add(struct export_queue *queue, struct record_output *output,
                      struct finished_file *file, GError **error);

/* Waits for the exports, and frees the queue. Fails if one did that nobody has been told of. */
bool export_queue_finish(struct export_queue *queue, GError **error);
