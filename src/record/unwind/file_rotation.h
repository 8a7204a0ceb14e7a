/*
 * Starts the next file of `record --every`. Sampling never stops for it: between two batches the
 * unwind stage forgets what it has sent, and so sends again all that the next file needs.
 */
#pragma once

#include "record/series.h"
#include "record/unwind/unwind_stage.h"

/* With `keeps_stacks`, a thread that stays blocked over a cut keeps its stack. */
struct file_rotation *file_rotation_create(const struct series *series,
                                           struct unwind_stage *unwind_stage, uint64_t start_time,
                                           bool keeps_stacks);
void file_rotation_destroy(struct file_rotation *rotation);

bool file_rotation_is_due(const struct file_rotation *rotation, uint64_t time);

/* Call it on each write batch that is sent. */
void file_rotation_note(struct file_rotation *rotation, const struct write_batch *write_batch);

/* Call it when a file's last write batch has been sent. */
void file_rotation_rotate(struct file_rotation *rotation, uint64_t time);
