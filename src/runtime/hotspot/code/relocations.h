/* The places in a compiled method that the VM knows of, and may read or rewrite at any time. */
#pragma once

#include "runtime/hotspot/frames/frames.h"

/* The VM's own numbers. */
enum hotspot_relocation_type {
    HOTSPOT_RELOCATION_NONE,
    HOTSPOT_OBJECT,       /* a constant that the collector updates */
    HOTSPOT_VIRTUAL_CALL, /* through an inline cache */
    HOTSPOT_BOUND_CALL,   /* of a virtual method that has one possible target */
    HOTSPOT_STATIC_CALL,
    HOTSPOT_STATIC_STUB, /* where such a call goes while its target is interpreted */
    HOTSPOT_RUNTIME_CALL,
    HOTSPOT_EXTERNAL_WORD,
    HOTSPOT_INTERNAL_WORD,
    HOTSPOT_SECTION_WORD, /* an address among the method's constants */
    HOTSPOT_POLL,
    HOTSPOT_RETURN_POLL,
    HOTSPOT_METADATA, /* a class, a method or a method's profile */
    HOTSPOT_TRAMPOLINE,
    HOTSPOT_POOLED_RUNTIME_CALL,
    HOTSPOT_RELOCATION_PREFIX,
    HOTSPOT_POST_CALL_NOP, /* from JDK 21 on, as are the next two */
    HOTSPOT_ENTRY_GUARD,
    HOTSPOT_COLLECTOR_BARRIER,
};

struct hotspot_relocation {
    uint64_t address; /* of the instruction, or of a constant that lies before the code */
    enum hotspot_relocation_type type;
    uint8_t format; /* which operand; the processor gives it its meaning */
    /* An object's or metadata's place in the method's table, from 1. 0: only the code has it. */
    uint32_t index;
};

/* An ascending array of struct hotspot_relocation; empty if they cannot be read. */
GArray *hotspot_relocations_read(const struct hotspot_vm *vm, const struct hotspot_frames *frames,
                                 const struct hotspot_header *header);

/* An instruction left to fault on null, or on a divisor of 0. Both are offsets in the code. */
struct hotspot_null_check {
    uint32_t instruction;
    uint32_t handler;
};

/* An array of struct hotspot_null_check. */
GArray *hotspot_null_checks_read(const struct hotspot_vm *vm, const struct hotspot_header *header);
