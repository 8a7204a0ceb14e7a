#include "base/activity_rules.h"

const struct activity_rules activities_llvm = {
    .files = GLOBS("lli", "lli-[0-9]*", "libjulia*.so*", "julia"),
    .compilation = GLOBS("llvm::orc::IRCompileLayer::emit", "llvm::orc::*ObjectLinkingLayer::emit",
                         "llvm::MCJIT::generateCodeForModule", "llvm::MCJIT::finalizeObject"),
    .collection = GLOBS("*jl_gc_collect"),
};
