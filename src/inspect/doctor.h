/* The checks of `jitscope doctor`. They try things on our own process, and change no setting. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/auto.h"

struct doctor_finding {
    const char *key, *label;
    bool works;
    char *detail; /* if it does not, the cause and the cure */
};

struct doctor {
    GArray *findings;
    const char *engine; /* that `record` would choose; NULL if none works */
    bool has_pmu;
    GPtrArray *events; /* the generic names that -e would accept */
};

/* Call it before starting threads. */
struct doctor *doctor_run(void);
void doctor_destroy(struct doctor *doctor);

DEFINE_AUTO(doctor, doctor_destroy)
