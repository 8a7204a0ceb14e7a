#include "base/activity_rules.h"

const struct activity_rules activities_luajit = {
    .files = GLOBS("luajit", "luajit-[0-9]*", "libluajit*.so*"),
    .interpreters = GLOBS("lj_BC_*"),
    .collection = GLOBS("lj_gc_step*", "lj_gc_fullgc", "gc_onestep"),
    .compilation = GLOBS("lj_trace_ins", "lj_asm_trace", "lj_record_ins"),
};
