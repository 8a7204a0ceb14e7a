/*
 * Why the compilers do not inline a method, or do not take it to the top tier. The VM says so only
 * in logs of what it compiles from then on, so we hold the method against the VM's own limits.
 */
#pragma once

#include "runtime/hotspot/code/blob.h"
#include "runtime/runtime.h"

struct hotspot_obstacles {
    const struct hotspot_vm *vm;
    struct hotspot_methods *methods;
    struct runtime_process *process;
    uint32_t largest_bytecode, largest_code, deepest; /* that are inlined */
    bool inlines;
    uint64_t state_address; /* of whether the compilers take new work; may be 0 */
    unsigned samples;       /* in a low tier */
    GHashTable *marked;     /* methods, and NULL for the whole VM */
};

void hotspot_obstacles_init(struct hotspot_obstacles *obstacles, const struct hotspot_vm *vm,
                            struct hotspot_methods *methods, struct runtime_process *process);
void hotspot_obstacles_clear(struct hotspot_obstacles *obstacles);

/* Adds comments to a compiled method that has its sources and its other notes. */
void hotspot_obstacles_note(const struct hotspot_obstacles *obstacles, struct hotspot_blob *blob);

/* Told of each sample that is taken in a low tier's code of the method at this address. */
void hotspot_obstacles_sample(struct hotspot_obstacles *obstacles, struct code *code,
                              uint64_t method);
