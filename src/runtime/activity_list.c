#include "runtime/activity_list.h"

#include <stddef.h>

#define ENTRY(name) extern const struct activity_rules activities_##name;
#include "activity_rules.inc"
#undef ENTRY

const struct activity_rules *const runtime_activity_rules[] = {
#define ENTRY(name) &activities_##name,
#include "activity_rules.inc"
#undef ENTRY
    NULL,
};
