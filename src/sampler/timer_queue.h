/* A queue of timers, one for each thread that is polled. Idle threads are polled less often. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Embed it as a struct's first member. All zeros is one that is in no queue. */
struct timer {
    uint64_t due;
    GSequenceIter *place;
};

/* Enters or moves it. */
void timer_queue_set(GSequence *timers, struct timer *timer, uint64_t due);
void timer_queue_cancel(struct timer *timer);

/* When the earliest is due, or UINT64_MAX. */
uint64_t timer_queue_next(GSequence *timers);

/* Takes out the earliest if it is due by `time`; else NULL. */
void *timer_queue_take(GSequence *timers, uint64_t time);

/* When to poll a thread that has been idle for so long: within these two intervals. */
uint64_t timer_queue_after_idling(uint64_t now, uint64_t idle_time, uint64_t shortest,
                                  uint64_t longest);
