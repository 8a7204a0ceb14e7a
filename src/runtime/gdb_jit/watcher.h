/*
 * Follows one JIT's list of objects as it changes. The JIT does not wait for us, so a thread of our
 * own copies each object the moment that a breakpoint reports it. The hits also date each change,
 * and tell how many we were too slow for. Without a breakpoint, the thread polls.
 */
#pragma once

#include "runtime/gdb_jit/registry.h"

struct gdb_jit_losses {
    uint64_t missed;     /* objects that came and went unseen */
    uint64_t first_miss; /* no later than the first of them came */
    uint64_t unusable;   /* entries that hold no ELF object for this machine */
    bool is_damaged;     /* the list was broken while nobody was changing it */
    bool may_miss;       /* objects came and went while we had no breakpoint */
};

/*
 * What the first poll finds may have taken the place of other objects, so it dates from that poll.
 * With `is_attaching` no sample precedes that, and it dates from 0.
 */
struct gdb_jit_watcher *gdb_jit_watcher_create(const struct target *target, uint64_t descriptor,
                                               bool is_attaching);

/* `hook` is the address of `__jit_debug_register_code`, or 0. Until this, only take() polls. */
void gdb_jit_watcher_start(struct gdb_jit_watcher *watcher, uint64_t hook);

/*
 * The changes up to now, in order, as an array of struct gdb_jit_change; NULL if there are none.
 * With `awaits_linking`, those from the first object that is still to be relocated are kept back.
 */
GArray *gdb_jit_watcher_take(struct gdb_jit_watcher *watcher, bool awaits_linking);

struct gdb_jit_losses gdb_jit_watcher_finish(struct gdb_jit_watcher *watcher);
