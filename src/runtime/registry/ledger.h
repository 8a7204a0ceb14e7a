/* What we have made of a registry's events so far. */
#pragma once

#include "runtime/registry/entry.h"
#include "runtime/runtime.h"

struct registry_ledger {
    struct runtime_process *process;
    uint64_t start_time;  /* when we began to follow it */
    uint64_t sequence;    /* the last event that is accounted for */
    uint64_t time;        /* when the functions below were last known to be right */
    GHashTable *sizes;    /* of the functions that are registered, by address */
    uint64_t retire_time; /* when one last went, or 0 */
    uint64_t missed;      /* events of which we never learned */
    bool saw_corruption, is_in_region;
};

void registry_ledger_init(struct registry_ledger *ledger, struct runtime_process *process);
/* Warns of what was missed. */
void registry_ledger_clear(struct registry_ledger *ledger);

/* Takes in an event that is not yet accounted for. Those before it count as missed. */
void registry_ledger_apply(struct registry_ledger *ledger, const struct registry_entry *event);

/* Accounts for the events up to `sequence`, which we did not get, from the registry's blocks. */
void registry_ledger_reconcile(struct registry_ledger *ledger,
                               const struct jitscope_registry *registry, uint64_t sequence);

/* We will hear no more. If functions have lately been going, none can be vouched for any longer. */
void registry_ledger_lose_track(struct registry_ledger *ledger);
