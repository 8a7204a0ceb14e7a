/*
 * The uncommon traps that the VM notes for its crash reports, in a ring of ten or twenty lines of
 * text. Its tables do not describe the ring, but each line's buffer points at itself.
 */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* All zeros is a new one. */
struct hotspot_traps {
    bool has_looked;
    uint64_t variable;
    uint64_t lines, count;
    double latest; /* the time of the last line that was read, on the VM's clock */
};

struct hotspot_trap {
    uint64_t pc;
    char reason[48], action[32];
};

/* Appends the new ones, as struct hotspot_trap. False if some may have gone unread. */
bool hotspot_traps_poll(struct hotspot_traps *traps, const struct hotspot_vm *vm, GArray *found);
