#include "base/activity_rules.h"

const struct activity_rules activities_go = {
    .helpers = GLOBS("runtime.*", "internal/runtime/*"),
    .collection = GLOBS("runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*", "runtime.bgsweep",
                        "runtime.bgscavenge", "runtime.gcStart", "runtime.sweepone"),
    .idle = GLOBS("runtime.findRunnable", "runtime.findrunnable", "runtime.sysmon"),
};
