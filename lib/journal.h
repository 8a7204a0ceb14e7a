/*
 * While a reader watches, every event is also appended to a ring, with the bytes of the code, so
 * that functions which live for a moment are not missed. The program never waits for the reader.
 * With nobody watching there is no ring, and the code is never touched.
 */
#pragma once

#include <jitscope/registry.h>
#include <stdbool.h>
#include <stddef.h>

#define JOURNAL_KNOWN_PAGES 256

/* All zeros is a journal that nobody has asked for. */
struct journal {
    struct jitscope_journal *shared;
    uint64_t watcher; /* who it was made for */
    bool handed_over;
    uint64_t readable_pages[JOURNAL_KNOWN_PAGES];
};

/* Starts, replaces or drops the ring, as `registry->watcher` asks. Returns whether there is one. */
bool journal_follow_watcher(struct journal *journal, struct jitscope_registry *registry);

void journal_append(struct journal *journal, struct jitscope_registry *registry,
                    const struct jitscope_entry *entry);

/* A forked child calls this, because the ring is its parent's. */
void journal_close(struct journal *journal, struct jitscope_registry *registry);
