/*
 * How long the collecting thread sleeps, if no ring wakes it. Each waking costs as much as several
 * samples. But runtimes are read only after it, and by then their code may be gone.
 */
#pragma once

#include "sampler/batch.h"

struct cadence {
    /* The caller fills in these. */
    uint64_t period;
    bool is_wall;
    bool is_crowded; /* the rings do not wake us */

    uint64_t last_start; /* of the recording, or of a program in it */
    uint64_t last_birth, last_busy, last_batch;
};

void cadence_follow(struct cadence *cadence, const struct batch *batch);

/* Whether the program has hardly run of late. The first samples must then fill a ring enough to
 * wake us. */
bool cadence_is_idle(const struct cadence *cadence, uint64_t now);

struct cadence_needs {
    bool is_urgent;      /* we are waiting for something other than samples */
    uint64_t last_churn; /* as in struct sampler */
    uint64_t ring_time;  /* in which a busy CPU fills its ring */
};

uint64_t cadence_interval(const struct cadence *cadence, struct cadence_needs needs, uint64_t now);
