/* What a thread was doing at a sample, in a programmer's terms. */
#pragma once

#include "view/activity/roles.h"

enum activity {
    ACTIVITY_PROGRAM,
    ACTIVITY_COLLECTION,
    ACTIVITY_COMPILATION,
    ACTIVITY_RUNTIME,
    ACTIVITY_LIBRARY,
    ACTIVITY_KERNEL,
    ACTIVITY_UNKNOWN,
    /* By the wall clock. */
    ACTIVITY_WAITING,
    ACTIVITY_BLOCKED,
    ACTIVITY_IDLE,
    ACTIVITY_COUNT,
};

const char *activity_name(enum activity activity);

struct stack_activity {
    uint32_t code;    /* the innermost of the program's, or 0 */
    uint8_t activity; /* if it runs */
    uint8_t marks;
};

struct thread_activity {
    uint8_t activity; /* of all that it runs; or ACTIVITY_COUNT, if its stacks say */
    bool has_run;
};

/* It is of the stacks and threads that the profile has now. */
struct activities {
    bool has_runtime;
    struct stack_activity *stacks;
    struct thread_activity *threads;
    bool *is_own; /* by code: it is no helper, so a view of the program's own functions keeps it */
};

struct activities *activities_create(const struct profile *profile);
void activities_destroy(struct activities *activities);

enum activity activities_of(const struct activities *activities,
                            const struct profile_sample *sample);

DEFINE_AUTO(activities, activities_destroy)
