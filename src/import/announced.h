/* Adds the functions that a jitdump or a perf map announces to a profile. */
#pragma once

#include "base/containers/range_map.h"
#include "profile/profile.h"
#include "runtime/perf_files/dialect.h"

struct announced {
    struct profile *profile;
    struct range_map *placed; /* of code ids */
    const struct dialect *dialect;
    uint32_t module; /* of that dialect */
};

void announced_init(struct announced *announced, struct profile *profile);
void announced_clear(struct announced *announced);

/* Adds `code`, with the function, kind and tier of the label. It holds no addresses yet. */
uint32_t announced_add(struct announced *announced, const struct code_label *label,
                       struct profile_code code);

/* Gives the code its addresses, which others may have held. */
void announced_place(struct announced *announced, uint32_t id);

/* Goes through the code that holds addresses from `*start` to `end`. NULL after the last. */
struct profile_code *announced_next(const struct announced *announced, uint64_t *start,
                                    uint64_t end);
