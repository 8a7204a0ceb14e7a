/* Frames that another profiler knows only by their names, as rows of a profile. */
#pragma once

#include "profile/profile.h"

/* Strings are NULL, or come from profile_string(). */
struct named_frame {
    const char *name, *module, *file;
    uint32_t first_line, line;
    enum code_kind kind;
    bool is_script;
};

/* Fill in the profile, and zero the rest. */
struct named_frames {
    struct profile *profile;
    struct id_table modules, codes;
};

void named_frames_clear(struct named_frames *frames);

/* Returns a location. With `host`, which is 0 or an earlier result, the frame is inlined there. */
uint32_t named_frames_add(struct named_frames *frames, struct named_frame frame, uint32_t host);

/* What a file's name says of the code in it. */
enum code_kind named_frames_kind_of(const char *module);
