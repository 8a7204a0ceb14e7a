/* The traps that are in one process's memory. Change them only while it is held (tracer.h). */
#pragma once

#include "cover/live/trap_log.h"
#include "cover/live/trapped_module.h"

enum trap_kind {
    TRAP_FOREIGN,
    TRAP_REACHED, /* it is counted and gone */
    TRAP_LINKER_HOOK,
    TRAP_JIT_HOOK,
};

struct traps {
    pid_t pid;
    const struct trap_log *log; /* may be NULL */
    int memory;                 /* /proc/PID/mem, which can write to code */
    struct range_map *placed;   /* by the code that they are in */
    GArray *hooks; /* of struct trap, with its kind as its counter: they stay when reached */
};

/* A forked child has its parent's. `parent` may be NULL. */
void traps_init(struct traps *traps, pid_t pid, const struct traps *parent,
                const struct trap_log *log);
void traps_clear(struct traps *traps);

/*
 * Puts in those of an ascending list that were never reached, `bias` above their addresses. They
 * belong to the range from `start` to `end`. False if the code is not as expected or not writable.
 */
bool traps_place(struct traps *traps, struct trapped_module *module, GArray *list, uint64_t bias,
                 uint64_t start, uint64_t end);
/* The same for traps that are there already. */
void traps_note(struct traps *traps, struct trapped_module *module, GArray *list, uint64_t bias,
                uint64_t start, uint64_t end);
void traps_add_hook(struct traps *traps, uint64_t address, enum trap_kind kind);

/* Takes out those that are still there, of the code that starts in a range. */
void traps_remove(struct traps *traps, uint64_t start, uint64_t end);
/* The same, but traps_take() still knows them. */
void traps_lift(const struct traps *traps, uint64_t start, uint64_t end);
/* For code that is no longer mapped. */
void traps_forget(struct traps *traps, uint64_t start, uint64_t end);
/* Takes all out while the process is to run on, so that what was not reached is unknown. */
void traps_abandon(struct traps *traps);

/* For a thread that ran a trap instruction. Other threads may be running. */
enum trap_kind traps_take(struct traps *traps, uint64_t address);

bool traps_have_hook(const struct traps *traps, enum trap_kind kind);
/* Takes a hook out, or puts it back. */
void traps_switch_hook(struct traps *traps, uint64_t address, bool is_on);
