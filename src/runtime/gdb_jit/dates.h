/* When the changes that a scan found took place. Too late a name is better than a wrong one. */
#pragma once

#include "runtime/gdb_jit/registry.h"

struct gdb_jit_evidence {
    const GArray *hits; /* their times since the list was last seen at rest; NULL if we get none */
    bool is_complete;   /* there is just one hit for each change */
    uint64_t last_poll, this_poll; /* when each began */
};

void gdb_jit_date_changes(struct gdb_jit_change *changes, size_t count,
                          const struct gdb_jit_evidence *evidence);
