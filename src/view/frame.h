/* A location as people read it: one frame for its function and one for each call inlined there. */
#pragma once

#include "profile/profile.h"

struct frame {
    uint32_t function;
    uint32_t source;
    uint32_t code;
    enum code_kind kind;
    bool inlined;
    bool guessed;
    uint32_t thread; /* set, alone, in a frame that stands for a thread */
};

/* Appends the location's frames to an array of struct frame, outermost first. */
void frame_expand(const struct profile *profile, uint32_t location, GArray *frames);

/*
 * How the frame reads in every view. Most labels are the profile's own, and the others are put in
 * `spare`. Either way, equal ones are the same pointer.
 */
const char *frame_label(const struct profile *profile, const struct frame *frame,
                        struct text_table *spare);

/* Named code keeps one name whichever way it was crossed; `info` counts those guesses. */
static inline bool frame_is_marked(const struct frame *frame)
{
    return frame->guessed && frame->kind == CODE_UNKNOWN;
}

/* Frames of functions read the same if they agree in this and in frame_is_marked(). */
static inline uint32_t frame_label_number(const struct profile *profile, const struct frame *frame)
{
    return profile_string_number(profile_function(profile, frame->function)->label);
}
