/* Reading a registry's ring of events, from its file or from the memory of its process. */
#pragma once

#include <glib.h>
#include <jitscope/registry.h>
#include <stdbool.h>

#include "base/binary/memory.h"

/* All zeros is no journal. */
struct registry_journal {
    struct memory memory;
    uint64_t address;
    struct jitscope_journal header; /* as it was when opened */
    uint64_t position;
};

/* False if no journal of our version is there. */
bool registry_journal_open(struct registry_journal *journal, struct memory memory,
                           uint64_t address);

/* Reads from a descriptor, which stays the caller's. */
struct memory registry_journal_file(int fd);

/*
 * Replaces the content of `entries` with those written since the last call, and returns 0. If the
 * writer has overrun any of them, all are dropped, and it returns the sequence of the last.
 */
uint64_t registry_journal_take(struct registry_journal *journal, GByteArray *entries);
