/* Which thread to look at next. Busy ones are due often, and idle ones ever more seldom. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Embed it as a struct's first member. All zeros is one that is in no agenda. */
struct appointment {
    uint64_t due;
    GSequenceIter *place;
};

/* Enters or moves it. */
void agenda_set(GSequence *agenda, struct appointment *appointment, uint64_t due);
void agenda_cancel(struct appointment *appointment);

/* When the earliest is due, or UINT64_MAX. */
uint64_t agenda_next(GSequence *agenda);

/* Takes out the earliest if it is due by `time`; else NULL. */
void *agenda_take(GSequence *agenda, uint64_t time);

/* When to look again at a thread that has been idle for so long: within these two intervals. */
uint64_t agenda_after_idling(uint64_t now, uint64_t idle_time, uint64_t shortest, uint64_t longest);
