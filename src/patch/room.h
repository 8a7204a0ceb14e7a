/* Memory in another process, for an edit's record. */
#pragma once

#include "runtime/runtime.h"
#include "target/freeze.h"

/* The start of the free range of that size that is nearest to an address. */
uint64_t room_find(const struct target *target, uint64_t near, uint64_t size);

enum room_result {
    ROOM_DONE,
    ROOM_TAKEN, /* since it was found */
    ROOM_FAILED,
};

/* One of the frozen threads makes the calls. The memory is readable and executable. */
enum room_result room_map(const struct freeze *freeze, uint64_t start, uint64_t end,
                          GError **error);
void room_unmap(const struct freeze *freeze, uint64_t start, uint64_t end);

/* Whether any thread is in a state to make them. */
bool room_has_caller(const struct freeze *freeze);
