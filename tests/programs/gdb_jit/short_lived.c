/*
 * Has MCJIT compile a function, runs it for well under a millisecond, and frees it, over and over.
 * `even_N` is only ever called by `run_even`, and `odd_N` by `run_odd`. It first reads a byte.
 */
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] = "@count = global i64 0\n"
                             "define void @%s(i64 %%limit) uwtable {\n"
                             "  br label %%loop\n"
                             "loop:\n"
                             "  %%last = atomicrmw add i64* @count, i64 1 seq_cst\n"
                             "  %%more = icmp ult i64 %%last, %%limit\n"
                             "  br i1 %%more, label %%loop, label %%done\n"
                             "done:\n"
                             "  ret void\n"
                             "}\n";

static volatile int runs[2];

__attribute__((noinline)) void run_even(void (*function)(long))
{
    function(100000);
    runs[0]++;
}

__attribute__((noinline)) void run_odd(void (*function)(long))
{
    function(100000);
    runs[1]++;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
    LLVMLinkInMCJIT();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    for (int round = 0; round < 200; round++) {
        char name[32], text[sizeof source + sizeof name], *error;
        snprintf(name, sizeof name, "%s_%d", round % 2 ? "odd" : "even", round);
        snprintf(text, sizeof text, source, name);
        LLVMMemoryBufferRef buffer =
            LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
        LLVMModuleRef module;
        LLVMExecutionEngineRef engine;
        if (LLVMParseIRInContext(LLVMGetGlobalContext(), buffer, &module, &error) ||
            LLVMCreateJITCompilerForModule(&engine, module, 0, &error)) {
            fprintf(stderr, "%s\n", error);
            return 1;
        }
        (round % 2 ? run_odd : run_even)((void (*)(long))LLVMGetFunctionAddress(engine, name));
        LLVMDisposeExecutionEngine(engine);
    }
    return 0;
}
