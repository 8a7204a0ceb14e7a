/* What works on this machine for this user. It tries things on ourselves, and sets nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/auto.h"

struct checkup_finding {
    const char *key, *label;
    bool works;
    char *detail; /* if it does not, the cause and the cure */
};

struct checkup {
    GArray *findings;
    const char *engine; /* that `record` would choose; NULL if none works */
    bool has_pmu;
    GPtrArray *events; /* the generic names that -e would accept */
};

/* Call it before starting threads. */
struct checkup *checkup_run(void);
void checkup_destroy(struct checkup *checkup);

DEFINE_AUTO(checkup, checkup_destroy)
