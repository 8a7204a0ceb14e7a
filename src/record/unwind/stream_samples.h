/* Turns hits and looks at locks into samples of their streams, with the class as the leaf frame. */
#pragma once

#include "record/unwind/unwind_stage.h"

/* For the processes that we have attached to. It fails if one's allocations cannot be sampled. */
bool stream_samples_begin(struct unwind_stage *stage, GError **error);

/* After each batch. */
void stream_samples_tend(struct unwind_stage *stage);

/* For any event that has a sample, but EVENT_SAMPLE. */
void stream_samples_take(struct unwind_stage *stage, const struct batch *batch,
                         const struct event *event);
