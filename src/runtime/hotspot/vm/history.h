/*
 * We read the VM some time after each sample, and it gives the addresses of freed code and methods
 * to others. The history of its counts says what such a reading proves about another moment.
 */
#pragma once

#include "runtime/hotspot/vm/counters.h"

/* What is known of one blob or method at its address. */
struct hotspot_presence {
    uint64_t first_seen, last_seen; /* it was there all the time between */
    uint64_t last_ran;              /* when it was last on a stack; 0 if never */
};

/* What may free the holder of an address. */
enum hotspot_lifetime {
    HOTSPOT_UNTIL_SWEPT,     /* code */
    HOTSPOT_UNTIL_UNLOADED,  /* a method; redefining its class frees it too */
    HOTSPOT_UNTIL_REDEFINED, /* a method of a class that cannot unload */
};

/* `threads_hold_still`: a stack is walked while its thread waits, so its code cannot be freed. */
struct hotspot_history *hotspot_history_create(const struct hotspot_vm *vm,
                                               bool threads_hold_still);
void hotspot_history_destroy(struct hotspot_history *history);

/* Reads the counts. The questions below do so too, if they are about a time after the last poll. */
void hotspot_history_poll(struct hotspot_history *history);

/* Whether a poll has found the VM gone. */
bool hotspot_history_has_ended(const struct hotspot_history *history);

/* Whether something that was on a stack at `from` can have lost its address by `to`. */
bool hotspot_history_may_free(struct hotspot_history *history, enum hotspot_lifetime lifetime,
                              uint64_t from, uint64_t to);

/* Whether a method can have lost its address to another, and that one to a copy of the first. */
bool hotspot_history_may_reload(struct hotspot_history *history, enum hotspot_lifetime lifetime,
                                uint64_t from, uint64_t to);

/* Whether it cannot have left its address before this time. */
static inline bool hotspot_history_has_stayed(struct hotspot_history *history,
                                              enum hotspot_lifetime lifetime,
                                              const struct hotspot_presence *presence,
                                              uint64_t time)
{
    return time <= presence->last_seen ||
           !hotspot_history_may_free(history, lifetime, presence->last_ran, time);
}

/* Whether a frame that had its address at this time cannot have been a predecessor's. */
bool hotspot_history_had_come(struct hotspot_history *history, enum hotspot_lifetime predecessors,
                              const struct hotspot_presence *presence, uint64_t time);
