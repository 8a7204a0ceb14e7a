#include "base/activity_rules.h"

const struct activity_rules activities_others = {
    .files = GLOBS("beam.smp", "mono", "mono-sgen", "libmono*.so*", "bun"),
    .collection = GLOBS("erts_garbage_collect*", "sgen_perform_collection*"),
    .compilation = GLOBS("mono_jit_compile_method_inner"),
};
