/* What each function went through in the tiers, counted from markers, code and samples. */
#pragma once

#include "base/auto.h"
#include "view/explain/evidence.h"

/* A line where traces begin and fail. */
struct trace_abort {
    const struct profile_marker *marker;
    uint32_t line;
    uint64_t samples; /* from there up to the next */
};

struct function_history {
    uint32_t id;          /* in the profile */
    uint64_t low;         /* samples of its own in a low tier */
    uint64_t since_deopt; /* those after its first deoptimisation, and the deoptimiser's */
    uint64_t since_held;  /* those after all of the process was held back */
    double recently_low;  /* the share of its last samples */
    uint64_t first_deopt;
    double recompiled; /* bytes of optimised code since then */
    GPtrArray *deopts; /* of markers; may be NULL */
    uint32_t versions; /* optimised ones, where we may not see them end */
    GArray *aborts;    /* of struct trace_abort; may be NULL */
    const struct profile_marker *held_back;
    const struct profile_code *last_code; /* that was sampled */
};

struct tier_history {
    const struct evidence *evidence;
    double compiled;                        /* bytes of optimised code */
    bool *is_deoptimized;                   /* by code */
    GHashTable *functions;                  /* by label */
    const struct profile_marker *held_back; /* all of the process; may be NULL */
};

void tier_history_init(struct tier_history *history, const struct evidence *evidence);
void tier_history_clear(struct tier_history *history);
