/*
 * Samples the time that threads wait for locks. A thread of ours looks at all processes at random
 * moments, and each waiter that it finds weighs the time since the look before. No waiter is woken.
 * Any thread may call these.
 */
#pragma once

#include "sampler/deep_threads.h"
#include "sampler/locks/lock_reader.h"

/* It starts paused. Create it before the engine, which takes all the locked memory that it can. */
struct lock_watcher *lock_watcher_create(struct deep_threads *deep_threads);
void lock_watcher_destroy(struct lock_watcher *watcher);

/* Takes the reader, in the place of any that the process had. NULL leaves it none. */
void lock_watcher_set_reader(struct lock_watcher *watcher, pid_t pid, struct lock_reader *reader);

void lock_watcher_set_paused(struct lock_watcher *watcher, bool is_paused);

/* Adds the events up to the batch's time. */
void lock_watcher_take(struct lock_watcher *watcher, struct batch *batch);
