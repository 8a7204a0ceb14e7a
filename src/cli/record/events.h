/* What `record` is asked to sample: -e, and the options that go with it. */
#pragma once

#include "record/recorder.h"

struct record_event_options {
    char **events;
    char *period, *allocation_interval;
};

void record_event_options_clear(struct record_event_options *given);

/* `options` has its rate and `is_wall` already. It comes to point at `counters`. */
bool record_events_interpret(const struct record_event_options *given,
                             struct recorder_options *options, struct counter_set *counters,
                             GError **error);
