/*
 * What HotSpot's frames look like on one processor. A sample can catch a frame half built, so this
 * part only proposes where the caller may be, best first; caller_choice.c checks each.
 */
#pragma once

#include "runtime/hotspot/code/blob.h"
#include "runtime/hotspot/code/shapes.h"
#include "unwind/unwind.h"

/* The way from a frame to its caller. Slots are addresses on the stack. */
struct hotspot_link {
    uint64_t pc_slot; /* of the return address; 0 if that is in `pc` */
    uint64_t pc;
    uint64_t sp;      /* the caller's */
    uint64_t fp_slot; /* of the caller's frame pointer; 0 if the register still holds it */
    bool is_certain;  /* the VM itself would go this way */
};

/* How much of an interpreted method's frame there is. */
enum hotspot_activation {
    HOTSPOT_NO_METHOD,
    HOTSPOT_METHOD_IN_REGISTER,
    HOTSPOT_METHOD_IN_FRAME,
    HOTSPOT_FRAME_BUILT, /* it has a bytecode pointer too */
};

struct hotspot_search {
    struct unwind_walk *walk;
    const struct hotspot_blob *blob;
    uint64_t pc, sp, fp; /* `fp` is 0 if it is not known */
    uint64_t call_stub_return;
    int bytecode_offset;
    bool has_called_java;

    /* Returns true when the search is over. */
    bool (*propose)(struct hotspot_search *search, struct hotspot_link link);
    enum hotspot_activation activation; /* set for a blob of the interpreter */
};

struct hotspot_frames {
    const struct arch *arch;
    const struct hotspot_shapes *shapes;

    /* By the sort of blob. Each returns whether a proposal ended the search. */
    bool (*leave_method)(struct hotspot_search *search);
    bool (*leave_interpreter)(struct hotspot_search *search);
    bool (*leave_adapter)(struct hotspot_search *search);
    bool (*leave_stub)(struct hotspot_search *search);

    /* The interpreter's registers, and its slots as offsets from the frame pointer. */
    uint8_t method_register, bytecode_register;
    int sender_sp_offset, method_offset, bytecode_offset;
    bool frames_overlap; /* an interpreted caller's sp may lie below its callee's frame */

    /* How a relocation's 16 bits are divided; the rest hold the distance from the last. */
    unsigned (*relocation_format_bits)(unsigned version);
    /* The number that these instructions pass to the uncommon trap that follows them, or 0. */
    int32_t (*trap_request)(struct cursor before_call);
};

extern const struct hotspot_frames hotspot_frames_x86_64, hotspot_frames_aarch64;

/* NULL for a processor that we do not know. */
const struct hotspot_frames *hotspot_frames_for(const struct arch *arch);

/* JDK 8's interpreted frames have fewer slots, and are alike on both processors. */
static inline int hotspot_bytecode_offset(const struct hotspot_frames *frames, unsigned version)
{
    return version == 8 ? -56 : frames->bytecode_offset;
}

bool hotspot_find_caller(const struct hotspot_frames *frames, struct hotspot_search *search);

/* The rest is for the processors' files. */

/* 0 if it is not known. */
uint64_t hotspot_register(const struct hotspot_search *search, unsigned number);

/* By the size that the blob gives for its frame. */
bool hotspot_propose_sized(struct hotspot_search *search, bool is_certain);

/* By following the instructions to a `ret`. It is slow the first time at each address. */
bool hotspot_propose_traced(struct hotspot_search *search);

/* For a frame that ends, as all do, in the caller's frame pointer and the return address. */
static inline struct hotspot_link hotspot_link_at(uint64_t frame_end)
{
    return (struct hotspot_link){
        .pc_slot = frame_end - 8, .sp = frame_end, .fp_slot = frame_end - 16};
}
