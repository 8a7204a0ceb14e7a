#include "base/activity_rules.h"

const struct activity_rules activities_python = {
    .files = GLOBS("python[0-9]*", "python", "libpython*.so*"),
    .interpreters = GLOBS("_PyEval_EvalFrame*", "_TAIL_CALL_*"),
    .collection =
        GLOBS("gc_collect_main*", "gc_collect_young", "gc_collect_increment", "gc_collect_full",
              "gc_collect_region", "_PyGC_Collect*", "collect_with_callback"),
    .compilation = GLOBS("_PyOptimizer_Optimize", "_PyJIT_Compile"),
    .idle = GLOBS("Queue.get", "*Selector.select"),
    .locking = GLOBS("PyThread_acquire_lock_timed_with_retries", "take_gil"),
};
