#include "base/activity_rules.h"

const struct activity_rules activities_ruby = {
    .files = GLOBS("ruby", "ruby[0-9]*", "libruby*.so*"),
    .interpreters = GLOBS("vm_exec_core", "rb_vm_exec", "vm_exec"),
    .collection =
        GLOBS("gc_start", "gc_marks*", "gc_sweep*", "gc_continue", "gc_rest", "garbage_collect*"),
    .compilation = GLOBS("yjit::*", "rb_yjit_compile*", "rb_yjit_iseq_gen_entry_point"),
};
