/* The decisions of a JIT that have cost a run time, found from its samples and markers. */
#pragma once

#include "profile/profile.h"

enum finding_kind {
    FINDING_DEOPTIMIZED,
    FINDING_NOT_INLINED,
    FINDING_MEGAMORPHIC_CALL,
    FINDING_MEGAMORPHIC_ACCESS,
    FINDING_LOW_TIER,
    FINDING_ABORTED,
    FINDING_KIND_COUNT,
};

struct finding_target {
    uint32_t function;
    uint64_t samples;
};

/* Its texts are the profile's own, or static. */
struct finding {
    enum finding_kind kind;
    uint64_t samples; /* at stake */
    uint32_t function;
    const char *file;
    uint32_t line;
    GArray *calls; /* the ids of their locations; NULL if it is not about a call */
    uint32_t code,
        offset;         /* else the instruction; `code` is 0 if it is about all of the function */
    const char *reason; /* in the runtime's words; "" if not known */
    uint32_t count;     /* of deoptimisations */
    bool is_inferred;   /* the count is of versions, whose ends were not seen */
    bool is_general;    /* it is about all functions, of which this one is the hottest */
    GArray *targets;    /* of a call, as struct finding_target, the hottest first; else NULL */
};

/* An array of struct finding, the costliest first. */
GArray *findings_create(const struct profile *profile);

/* Whether any of its samples are in code of a JIT that findings are known for. */
bool findings_are_possible(const struct profile *profile);
