/* Keeps only the program's own frames, so that each has the time of the helpers that it called. */
#pragma once

#include "view/activity/activity.h"

/*
 * Collection and compilation become one frame each, such as "[garbage collection]", and so does a
 * stack that has nothing of the program's. It takes the activities.
 */
void own_frames_keep(struct profile *profile, struct activities *activities);

/* Whether a running thread's stack gets such a frame at its end. */
static inline bool own_frames_name_activity(enum activity activity, bool has_own_frame)
{
    return activity == ACTIVITY_COLLECTION || activity == ACTIVITY_COMPILATION || !has_own_frame;
}
