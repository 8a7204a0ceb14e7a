/* The interpreter and the stub routines each fill one blob with hundreds of named pieces. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* All zeros is a list that has not been read yet. */
struct hotspot_stubs {
    struct range_map *pieces; /* of their names */
    bool has_looked_for_list;
    uint64_t list,
        newest; /* where the VM keeps its list of routines, and its head when last read */
    uint64_t interpreter_read; /* how many bytes of it */
};

void hotspot_stubs_clear(struct hotspot_stubs *stubs);

/*
 * Narrows `extent`, which is one of those blobs, to the piece that holds the address, and returns
 * its name. Between pieces, or if the library has no symbols to find them by, it returns NULL.
 */
const char *hotspot_stubs_find(struct hotspot_stubs *stubs, const struct hotspot_vm *vm,
                               bool is_interpreter, uint64_t address, struct extent *extent);
