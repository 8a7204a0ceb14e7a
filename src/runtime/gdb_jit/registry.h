/* Our copy of a JIT's list of objects, which the JIT changes while we read it. */
#pragma once

#include "runtime/gdb_jit/object.h"

/* `__jit_debug_descriptor`, as it lies in the process. */
struct gdb_jit_descriptor {
    uint32_t version, action;
    uint64_t relevant_entry, first_entry;
};

enum {
    GDB_JIT_REGISTER = 1,
    GDB_JIT_UNREGISTER = 2
};

struct gdb_jit_change {
    struct gdb_jit_object *object; /* a reference; NULL for an entry that we cannot use */
    bool is_removal;
    uint64_t seen; /* when we copied the object, and so a time at which it was registered */

    /* Not set by a scan. */
    uint64_t time;
    bool is_time_exact; /* samples before `time` must not get its names */
    bool is_ambiguous;  /* other code left at about that time, so their samples may be mixed */
};

enum gdb_jit_scan {
    GDB_JIT_SCAN_WHOLE,
    GDB_JIT_SCAN_TORN,   /* the list changed meanwhile: what is gone may not have been noticed */
    GDB_JIT_SCAN_BROKEN, /* the same, but with no sign of a change: it may be damaged */
    GDB_JIT_SCAN_FAILED, /* there is no descriptor to read: not yet, or no longer */
};

struct gdb_jit_registry *gdb_jit_registry_create(const struct target *target, uint64_t descriptor);
void gdb_jit_registry_destroy(struct gdb_jit_registry *registry);

/* An array of struct gdb_jit_change that releases their objects. */
GArray *gdb_jit_changes_create(void);

/* What a breakpoint has told of the changes that a scan is to find. */
struct gdb_jit_forecast {
    size_t changes;
    uint64_t last_hit_but_one; /* or 0 */
};

/*
 * Appends what has changed since the last scan: removals, then additions from the oldest on. With a
 * forecast, it ends on finding that many, and so costs the same however long the list is.
 */
enum gdb_jit_scan gdb_jit_registry_scan(struct gdb_jit_registry *registry,
                                        const struct gdb_jit_forecast *forecast, GArray *changes);

/* Appends a removal for every object that we know. */
void gdb_jit_registry_forget(struct gdb_jit_registry *registry, GArray *changes);

/* Whether the descriptor differs from what the last scan saw. */
bool gdb_jit_registry_has_moved(const struct gdb_jit_registry *registry);

/* False unless a descriptor of a version that we know is there. */
bool gdb_jit_descriptor_read(const struct target *target, uint64_t address,
                             struct gdb_jit_descriptor *descriptor);
