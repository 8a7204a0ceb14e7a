/*
 * Lets a thread finish a system call that a stop has broken, with no tracer to watch over it.
 *
 * The stub is a few instructions in the padding after a file's code. It makes a list of calls, the
 * steps, which lie on the thread's stack. It then returns to the program's call with one result,
 * and every other register as it was. One write of the registers sends a thread there, so the
 * process is valid whenever we are killed.
 *
 *     sp -> steps | their data | origin | red zone | the program's frames
 *
 * The machine code in arch/ depends on the layout of these structs.
 */
#pragma once

#include <glib.h>

#include "target/stop/call_abi.h"

enum {
    STUB_CODE_SIZE = 120,
    STUB_CALL_END = 40, /* the offset of the instruction after its system call */
    STUB_RED_ZONE = 128,
    STUB_MAX_STEPS = 3,
    STUB_MAX_DATA = 256,
};

#define STUB_LAST_STEP INT64_MIN

struct stub_step {
    struct system_call call;
    int64_t expected;  /* the result that leads to the next step, or STUB_LAST_STEP */
    uint64_t done;     /* by the program's call and earlier steps; a positive result adds to it */
    int64_t fallback;  /* the outcome if the result is 0, or is an error while `done` is not 0 */
    uint64_t origin;   /* its address */
    uint64_t deadline; /* of the program's call, or 0; only we read it */
};

/* The program's own call. */
struct stub_origin {
    uint64_t flags, arguments[CALL_ARGUMENT_COUNT], pc;
    int64_t number;
    uint64_t magic;
};

G_STATIC_ASSERT(sizeof(struct stub_step) == 96 && sizeof(struct stub_origin) == 80);

/* What a thread's stack is to get. */
struct stub_frame {
    uint64_t origin; /* its address */
    size_t step_count, data_size;
    struct stub_step steps[STUB_MAX_STEPS];
    uint8_t data[STUB_MAX_DATA]; /* filled from the end */
};

void stub_frame_init(struct stub_frame *frame, uint64_t sp);
/* Returns the address that the copy will have. */
uint64_t stub_frame_add_data(struct stub_frame *frame, const void *data, size_t size);
/* It is the last until its `expected` is set. */
struct stub_step *stub_frame_add_step(struct stub_frame *frame, struct system_call call,
                                      uint64_t done);

/* Writes the stub and the frame, and changes `exit` so that it begins the first step. */
bool stub_enter(const struct call_abi *abi, pid_t tid, struct stub_frame *frame,
                struct call_exit *exit);

/* If `exit` is that of a step, gives the step, and makes all but the result the program's call. */
bool stub_leave(pid_t tid, struct call_exit *exit, struct stub_step *step);
