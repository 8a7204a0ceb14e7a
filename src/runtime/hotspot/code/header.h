/* The head of a block of the code cache: a CodeBlob, which for a compiled method is an nmethod. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* Places are addresses in the VM. Those that a blob lacks are 0. */
enum {
    HOTSPOT_TRIVIAL_LEVEL = 1, /* C1's code without profiling, which is final */
    HOTSPOT_TOP_LEVEL = 4,
};

struct hotspot_header {
    uint64_t block, size;
    uint64_t name; /* a C string */
    struct extent code;
    uint64_t content; /* its constants, which precede the code; relocations count from here */
    uint64_t frame_complete; /* where the prologue ends */
    uint32_t frame_size;     /* in bytes, with the return address */

    /* Only for a compiled method, or the wrapper of a native one. */
    uint64_t method;
    uint32_t compile_id; /* never 0, and never given out again */
    uint8_t level;       /* 0: a wrapper; 1 to 3: C1; 4: C2 */
    bool is_osr;
    bool is_being_installed;
    bool is_alive;  /* it is installed, and has not been unloaded */
    bool is_in_use; /* nor has it been retired */
    uint64_t verified_entry, osr_entry, stubs, exception_handler;
    uint64_t deopt_handler, handle_deopt_handler; /* the second is for calls of method handles */
    int32_t original_pc_offset;                   /* in the frame, once it is deoptimised */
    struct extent relocations, oops, metadata, pc_descs, scopes, handlers, null_checks;
};

/* False if the block is free, or garbled. */
bool hotspot_header_read(const struct hotspot_vm *vm, uint64_t block,
                         struct hotspot_header *header);

/* Reads many in few system calls, and visits those in use. False if not all could be read. */
bool hotspot_header_read_each(const struct hotspot_vm *vm, const uint64_t *blocks, size_t count,
                              void (*visit)(void *context, size_t index,
                                            const struct hotspot_header *header),
                              void *context);

/* Whether the blob is still there, and so are the methods that it refers to. */
bool hotspot_header_is_unchanged(const struct hotspot_vm *vm, const struct hotspot_header *header);

/* Whether two readings are of one blob. */
static inline bool hotspot_header_same(const struct hotspot_header *a,
                                       const struct hotspot_header *b)
{
    return a->block == b->block && a->name == b->name && a->compile_id == b->compile_id &&
           a->code.start == b->code.start && a->code.end == b->code.end;
}
