/* What the user is told when JavaScript lacks its names. */
#pragma once

#include "runtime/node/walk.h"

/* For a process that we did not try to read. `refusal` is the errno that kept us from it, or 0. */
void node_warn_of_no_reading(struct runtime_host *host, const struct v8_layout *layout,
                             int refusal);

/* Says nothing if they are few. */
void node_warn_of_unknown_functions(struct runtime_host *host, const struct v8_walker *walker);
