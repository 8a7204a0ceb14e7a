/* Follows the Lua stacks that capture.h has copied, and puts their frames among the native ones. */
#pragma once

#include "runtime/luajit/capture.h"
#include "runtime/luajit/functions.h"

struct luajit_splicer {
    const struct target *target;
    const struct luajit_frames *frames;
    struct luajit_functions *functions;
    const struct code *interpreter; /* a frame has this if nothing says which function it runs */
    struct code *unread;            /* follows each entry's frame, in the place of its callers */
};

/* An entry whose frames are unsound, and those beyond it on its stack, stay as they are. */
void luajit_splice(const struct luajit_splicer *splicer, GArray *frames, struct cursor script);
