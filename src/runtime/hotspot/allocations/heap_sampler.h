/*
 * Works the VM's heap sampler, which is meant for JVMTI agents, by writing the variables that
 * an agent would have it set. With no agent to listen, its events go nowhere.
 */
#pragma once

#include "runtime/hotspot/allocations/thread_exit.h"
#include "runtime/hotspot/vm/vm.h"

/* Addresses in the file. */
struct heap_sampler_symbols {
    uint64_t post, allocate; /* functions */
    uint64_t is_on, interval, phase, agents, agents_events;
    uint64_t is_enabled, logarithms, has_logarithms; /* only JDK 11 has these */
    struct hotspot_exit_fix exit_fix;                /* its address is 0 if there is none */
};

bool heap_sampler_find_symbols(struct elf_image *library, struct heap_sampler_symbols *symbols,
                               GError **error);

/* The caller fills in the first two. */
struct heap_sampler {
    const struct hotspot_vm *vm;
    struct heap_sampler_symbols symbols;
    uint32_t first_interval, last_interval; /* that it had, and that we have left it with */
    bool has_begun, has_turned_on;
    bool is_shared; /* someone else chooses the interval */
};

/* As in struct allocation_sampler. 0 undoes our writes. */
uint64_t heap_sampler_set_interval(struct heap_sampler *sampler, uint64_t bytes, GError **error);
