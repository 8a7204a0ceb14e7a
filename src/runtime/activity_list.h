#pragma once

#include "base/activity_rules.h"

/* Those of every runtime. NULL ends them. */
extern const struct activity_rules *const runtime_activity_rules[];
