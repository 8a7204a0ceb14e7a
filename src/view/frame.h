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

/* How the frame reads in every view. */
char *frame_label(const struct profile *profile, const struct frame *frame);
