#include "base/activity_rules.h"

const struct activity_rules activities_dotnet = {
    .files = GLOBS("libcoreclr.so", "libclrjit.so", "libclrgc*.so", "libhostfxr.so",
                   "libhostpolicy.so", "libSystem.*Native*.so", "dotnet"),
    .collection = GLOBS("[WS][KV][SR]::gc_heap::garbage_collect",
                        "[WS][KV][SR]::gc_heap::*gc_thread_function",
                        "WKS::GCHeap::GarbageCollectGeneration"),
    .collection_threads = GLOBS(".NET BGC", ".NET Server GC"),
    .compilation = GLOBS("CILJit::compileMethod", "MethodDesc::JitCompileCode*"),
    .compilation_threads = GLOBS(".NET Tiered*"),
};
