/* Walks one sample's stack, and tells the engine what it should copy for the next. */
#pragma once

#include "record/unwind/unwind_stage.h"

/* The frames are the stage's, and are valid until the next walk. */
struct kept_stack sample_walk(struct unwind_stage *stage, struct tracked_thread *thread,
                              const struct batch *batch, const struct event *event);
