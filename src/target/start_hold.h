/* Keeps a program that we launch at its entry point, with its libraries loaded and no tracer. */
#pragma once

#include "target/launch.h"
#include "target/stop/call_abi.h"

struct start_hold {
    pid_t pid; /* 0 if it is not held, as a program with rights of its own is not */
    uint64_t address;
    uint8_t covered[8];
    size_t size;
};

/* Releases the launch. `self_jump` is an instruction that jumps to itself. */
bool start_hold_launch(struct start_hold *hold, struct launch *launch, const uint8_t *self_jump,
                       size_t size, const struct call_abi *abi, GError **error);

/* Any thread may call it, and again. */
void start_hold_release(struct start_hold *hold);
