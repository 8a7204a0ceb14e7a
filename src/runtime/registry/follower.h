/*
 * Keeps up with one registry. Events are numbered. They normally come from the journal; where it
 * has a gap, the blocks tell what became of the functions, and what cannot be told is counted.
 */
#pragma once

#include "runtime/registry/mailbox.h"
#include "runtime/runtime.h"

/* How registries are asked for a journal. */
struct registry_watch {
    bool wants_journal;
    struct registry_mailbox *mailbox; /* may be NULL */
};

struct registry_follower *registry_follower_create(const struct registry_watch *watch,
                                                   struct runtime_process *process,
                                                   uint64_t address);
struct registry_follower *registry_follower_fork(const struct registry_follower *parent,
                                                 struct runtime_process *child);

uint64_t registry_follower_address(const struct registry_follower *follower);

/* Publishes and retires what has changed. */
void registry_follower_poll(struct registry_follower *follower);

/* Frees it. A process that runs on is told to drop its journal. */
void registry_follower_finish(struct registry_follower *follower, enum runtime_end end);
