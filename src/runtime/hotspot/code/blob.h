/* One piece of generated code: what it is called, and what sort of frame it makes. */
#pragma once

#include "runtime/hotspot/code/header.h"
#include "runtime/hotspot/code/stubs.h"
#include "runtime/hotspot/vm/methods.h"

/* By how its frames are made. */
enum hotspot_blob_type {
    HOTSPOT_COMPILED,
    HOTSPOT_WRAPPER,      /* of a native method */
    HOTSPOT_BYTECODE,     /* any piece of the interpreter but the next three */
    HOTSPOT_METHOD_ENTRY, /* builds the interpreter's frame */
    HOTSPOT_REBUILDING,   /* resumes a frame that deoptimisation makes */
    HOTSPOT_THROWING,     /* takes a frame down, and calls the VM to find the caller's handler */
    HOTSPOT_ADAPTER,      /* moves arguments between calling conventions */
    HOTSPOT_DISPATCH,     /* only picks a method and jumps */
    HOTSPOT_CALL_STUB,    /* by which the VM calls Java */
    HOTSPOT_CONTINUATION, /* brings a virtual thread's frames back from the heap */
    HOTSPOT_STUB,
};

/* A blob, or one piece of a blob that has many. It lives as long as its code. */
struct hotspot_blob {
    struct code *code;
    enum hotspot_blob_type type;
    struct hotspot_header header;
    struct hotspot_presence presence;
    bool is_original;  /* the VM made it as it started, and never frees it */
    bool is_padding;   /* it lies between named pieces */
    GArray *described; /* offsets that have a PcDesc, ascending; NULL until the code is complete */

    /* The cache's. */
    struct hotspot_code_cache *cache; /* NULL once it has left it */
    bool is_published;
};

/* For code that hotspot_blob_create() made. */
static inline struct hotspot_blob *hotspot_blob_of(const struct code *code)
{
    return code->origin.data;
}

static inline bool hotspot_blob_is_deopt_handler(const struct hotspot_blob *blob, uint64_t pc)
{
    return pc == blob->header.deopt_handler || pc == blob->header.handle_deopt_handler;
}

static inline bool hotspot_blob_is_interpreter(const struct hotspot_blob *blob)
{
    return blob->type >= HOTSPOT_BYTECODE && blob->type <= HOTSPOT_THROWING;
}

/*
 * The blob with this header, or the piece of it that holds the address. The caller gets the
 * reference to its code. The header was there at `time`. NULL for a compiler's scratch space.
 */
struct hotspot_blob *hotspot_blob_create(const struct hotspot_vm *vm,
                                         struct hotspot_methods *methods,
                                         struct hotspot_stubs *stubs,
                                         const struct hotspot_header *header, uint64_t address,
                                         uint64_t time);
