/*
 * The code that `patch` runs in another process, from arch/NAME/stub.S of the host. A thread that
 * is let go anywhere in it either returns to its program or ends, with no help from its tracer.
 */
#pragma once

#include <stdint.h>

extern const uint8_t stub_start[], stub_end[];

/* These expect the frame of `save_state` (arch/editing.h) at the stack pointer. */
extern const uint8_t stub_restore[]; /* restores the signal mask and the registers from it */
extern const uint8_t stub_clone[];   /* makes a call; then the parent restores, and a child ends */

extern const uint8_t stub_map[]; /* makes an mmap call, unmaps the result, and ends */

/* These expect a list of calls at the stack pointer. */
extern const uint8_t stub_run_list[]; /* makes them, and ends */
extern const uint8_t stub_call[];     /* first makes a call, and stores its result in the slot */

/* The last in a list has the number STUB_LAST_CALL, and the arguments for unmapping the list. */
struct stub_list_entry {
    int64_t number;
    uint64_t arguments[6];
    uint64_t padding;
};

enum {
    STUB_LAST_CALL = -1
};
