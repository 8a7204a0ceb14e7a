#include "base/activity_rules.h"

const struct activity_rules activities_node = {
    .files = GLOBS("node", "nodejs", "libnode.so*", "libuv.so*", "libicu*.so*", "d8", "deno"),
    .interpreters = GLOBS("BytecodeHandler:*", "Builtins_*Handler", "*InterpreterEntryTrampoline"),
    .collection =
        GLOBS("(garbage collector)", "v8::internal::Heap::CollectGarbage*",
              "v8::internal::Heap::CollectAll*", "v8::internal::Scavenger*",
              "v8::internal::MarkCompactCollector::*", "v8::internal::MinorMark*",
              "v8::internal::ConcurrentMarking::*", "v8::internal::IncrementalMarking::*Step*",
              "v8::internal::IncrementalMarkingJob::*", "v8::internal::Sweeper::*",
              "v8::internal::ArrayBufferSweeper::Sweep*", "v8::internal::PageEvacuationJob::*",
              "v8::internal::PointersUpdatingJob::*", "v8::internal::MemoryAllocator::Unmapper::*"),
    .compilation =
        GLOBS("v8::internal::compiler::*", "v8::internal::maglev::*", "v8::internal::baseline::*",
              "v8::internal::Optimiz*Compil*", "v8::internal::Compiler::Compile[OB]*",
              "v8::internal::Compiler::Finalize[TM]*", "v8::internal::wasm::*Compil*",
              "v8::internal::RegExpImpl::Compile"),
};
