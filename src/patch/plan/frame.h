/* A function's frame, as far as its instructions show it. An edit may not change it. */
#pragma once

#include "patch/file/assembled.h"
#include "runtime/pins.h"

#define FRAME_REASON "frame"

enum {
    FRAME_UNKNOWN = -1,
    FRAME_UNREACHED = -2, /* from the first instruction */
};

static inline bool frame_is_known(int32_t depth)
{
    return depth >= 0;
}

/* Whether the bytes are an instruction that builds the frame or takes it down. */
bool frame_depends_on(const struct pins *pins, const uint8_t *bytes, size_t size);

/* How far the stack has grown before each statement, or one of the two above. */
int32_t *frame_depths(const struct assembled *program);

/* The registers that a new instruction may not write. */
uint32_t frame_forbidden_registers(const struct assembled *program, const struct pins *pins);
