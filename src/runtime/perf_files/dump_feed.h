/* Follows one jitdump of a live process, and publishes its functions. */
#pragma once

#include "runtime/runtime.h"

/* Opens the dump behind a mapping, even one that has been deleted. If it cannot, it warns. */
struct dump_feed *dump_feed_open(struct runtime_process *process, const struct map_entry *entry);

/* For a child that was forked, which may go on writing to its parent's dump. */
struct dump_feed *dump_feed_fork(const struct dump_feed *parent, struct runtime_process *child);

/*
 * Publishes a whole dump for a process that is recorded, and takes the descriptor. `shares_clock`:
 * the process's times are on CLOCK_MONOTONIC.
 */
void dump_feed_replay(struct runtime_process *process, int fd, const char *path, bool shares_clock);

void dump_feed_destroy(struct dump_feed *feed);

/* Whether the mapping is of this feed's file. */
bool dump_feed_reads(const struct dump_feed *feed, const struct map_entry *entry);

void dump_feed_poll(struct dump_feed *feed);

/* A child's feed reads nothing before this is called: most children only go on to exec. */
void dump_feed_wake(struct dump_feed *feed);

/* Warns of what was wrong with the file. `tail_matters`: nothing else tells of its last code. */
void dump_feed_report(const struct dump_feed *feed, bool tail_matters);
