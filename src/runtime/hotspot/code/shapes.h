/* The sequences that the VM finds in compiled code, and rewrites, on one processor. */
#pragma once

#include "runtime/hotspot/code/header.h"

struct pins;

struct hotspot_shapes {
    /* Sizes in bytes. */
    uint8_t entry;        /* of what is overwritten when a method is retired */
    uint8_t inline_cache; /* of what loads it, just before a virtual call */
    uint8_t post_call_nop;

    uint32_t thread_register, heap_register; /* as masks */

    /* The size of what loads a constant, if that may be more than one instruction; else NULL. */
    uint64_t (*constant_size)(const struct pins *pins, uint64_t address);
    /* The instruction that the collector rewrites to arm the method's entry barrier, or 0. */
    uint64_t (*entry_guard)(const struct pins *pins, const struct hotspot_header *header);
};

extern const struct hotspot_shapes hotspot_shapes_x86_64, hotspot_shapes_aarch64;
