/* Counts the calls of an edited function. */
#pragma once

#include "patch/plan/layout.h"

/* It must outlive the rows that it is put in. */
struct entry_probe {
    struct counter_probe code;
    struct statement statement;
};

/* Adds a row to a layout that is yet to be solved. Zero the probe before its first use. */
bool entry_probe_insert(struct entry_probe *probe, struct layout *layout,
                        struct counter_place place, GError **error);
