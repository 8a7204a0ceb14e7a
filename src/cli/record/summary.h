/* The summary that `record` prints at its end: how good the result is, and what to run next. */
#pragma once

#include "cli/record/output.h"
#include "record/recorder.h"
#include "record/write/write_stage.h"

void record_summary_print(struct recorder *recorder, const struct write_stage_outcome *written,
                          const struct recorder_options *options,
                          const struct record_output *output, uint64_t file_count);
