/* Takes out the traps of a tracer that was killed. */
#pragma once

#include "cover/live/trap_log.h"

void trap_rescue(const struct trap_log *log);
