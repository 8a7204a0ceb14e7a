/*
 * A client of LLVM's C API, for MCJIT and ORC, that learns each function's address and size and
 * registers it with libjitscope.
 *
 * The C API gives an address for a name, and no size. But LLVM can announce each object that it
 * loads to debuggers, with the addresses of its sections filled in. That object has everything:
 * names, addresses, sizes and the place of .eh_frame.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <jitscope/jit.h>
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Object.h>
#include <llvm-c/OrcEE.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char program[] = "define i64 @fib(i64 %n) noinline uwtable {\n"
                              "  %small = icmp ult i64 %n, 2\n"
                              "  br i1 %small, label %done, label %recurse\n"
                              "done:\n"
                              "  ret i64 %n\n"
                              "recurse:\n"
                              "  %n1 = sub i64 %n, 1\n"
                              "  %n2 = sub i64 %n, 2\n"
                              "  %f1 = call i64 @fib(i64 %n1)\n"
                              "  %f2 = call i64 @fib(i64 %n2)\n"
                              "  %sum = add i64 %f1, %f2\n"
                              "  ret i64 %sum\n"
                              "}\n"
                              "define i64 @twice_fib(i64 %n) uwtable {\n"
                              "  %fib = call i64 @fib(i64 %n)\n"
                              "  %twice = shl i64 %fib, 1\n"
                              "  ret i64 %twice\n"
                              "}\n";

typedef int64_t generated_function(int64_t);

/* The GDB JIT interface. */
struct debug_descriptor {
    uint32_t version, action;
    struct debug_entry {
        struct debug_entry *next, *previous;
        const char *object;
        uint64_t object_size;
    } * changed, *first;
};

/* Every JIT in a process has a descriptor of this name, libjitscope too: ask LLVM for its own. */
static const struct debug_entry *newest_object(void)
{
    Dl_info llvm;
    void *library = dladdr(LLVMCreateBinary, &llvm) ? dlopen(llvm.dli_fname, RTLD_LAZY) : NULL;
    struct debug_descriptor *descriptor = library ? dlsym(library, "__jit_debug_descriptor") : NULL;
    if (!descriptor || !descriptor->first)
        errx(1, "LLVM has announced no object");
    return descriptor->first;
}

static bool is_in_section(LLVMSectionIteratorRef section, const char *prefix)
{
    const char *name = LLVMGetSectionName(section);
    return name && strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Every function may be given the object's whole .eh_frame: the library takes what it needs. */
static void register_functions(LLVMBinaryRef object)
{
    struct jitscope_code_desc desc = {.struct_size = sizeof desc, .tier = "optimized"};
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(object);
    for (; !LLVMObjectFileIsSectionIteratorAtEnd(object, section); LLVMMoveToNextSection(section)) {
        if (is_in_section(section, ".eh_frame")) {
            desc.eh_frame = (const void *)LLVMGetSectionAddress(section);
            desc.eh_frame_size = LLVMGetSectionSize(section);
        }
    }

    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(object);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(object, symbol); LLVMMoveToNextSymbol(symbol)) {
        desc.name = LLVMGetSymbolName(symbol);
        desc.code = (const void *)LLVMGetSymbolAddress(symbol);
        desc.code_size = LLVMGetSymbolSize(symbol);
        LLVMMoveToContainingSection(section, symbol);
        if (desc.code_size == 0 || LLVMObjectFileIsSectionIteratorAtEnd(object, section) ||
            !(is_in_section(section, ".text") || is_in_section(section, ".ltext")))
            continue;
        int result = jitscope_register(&desc, NULL);
        if (result < 0)
            errx(1, "cannot register %s: %s", desc.name, strerror(-result));
        printf("%s %p %zu\n", desc.name, desc.code, desc.code_size);
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
}

static void register_newest_object(void)
{
    const struct debug_entry *entry = newest_object();
    LLVMMemoryBufferRef bytes =
        LLVMCreateMemoryBufferWithMemoryRange(entry->object, entry->object_size, "", false);
    char *message;
    LLVMBinaryRef object = LLVMCreateBinary(bytes, NULL, &message);
    if (!object)
        errx(1, "%s", message);
    register_functions(object);
    LLVMDisposeBinary(object);
    LLVMDisposeMemoryBuffer(bytes);
}

static LLVMModuleRef parse(LLVMContextRef context)
{
    LLVMMemoryBufferRef text =
        LLVMCreateMemoryBufferWithMemoryRange(program, strlen(program), "program", true);
    LLVMModuleRef module;
    char *message;
    if (LLVMParseIRInContext(context, text, &module, &message))
        errx(1, "%s", message);
    return module;
}

static void run(uint64_t address, int64_t argument)
{
    register_newest_object();
    fflush(stdout);
    printf("%" PRId64 "\n", ((generated_function *)address)(argument));
}

/* MCJIT announces its objects unasked. */
static void run_with_mcjit(int64_t argument)
{
    LLVMExecutionEngineRef engine;
    char *message;
    LLVMLinkInMCJIT();
    if (LLVMCreateJITCompilerForModule(&engine, parse(LLVMGetGlobalContext()), 2, &message))
        errx(1, "%s", message);
    run(LLVMGetFunctionAddress(engine, "twice_fib"), argument);
    LLVMDisposeExecutionEngine(engine);
}

static void check(LLVMErrorRef error)
{
    if (error)
        errx(1, "%s", LLVMGetErrorMessage(error));
}

static LLVMOrcObjectLayerRef
create_announcing_layer(void *context, LLVMOrcExecutionSessionRef session, const char *triple)
{
    (void)context, (void)triple;
    LLVMOrcObjectLayerRef layer =
        LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
    LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer,
                                                            LLVMCreateGDBRegistrationListener());
    return layer;
}

static void run_with_orc(int64_t argument)
{
    LLVMOrcLLJITRef jit;
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, create_announcing_layer, NULL);
    check(LLVMOrcCreateLLJIT(&jit, builder));

    LLVMOrcThreadSafeContextRef context = LLVMOrcCreateNewThreadSafeContext();
    LLVMModuleRef module = parse(LLVMOrcThreadSafeContextGetContext(context));
    check(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                      LLVMOrcCreateNewThreadSafeModule(module, context)));
    LLVMOrcDisposeThreadSafeContext(context);

    LLVMOrcExecutorAddress address;
    check(LLVMOrcLLJITLookup(jit, &address, "twice_fib"));
    run(address, argument);
    check(LLVMOrcDisposeLLJIT(jit));
}

int main(int argc, char **argv)
{
    bool is_orc = argc == 3 && strcmp(argv[1], "orc") == 0;
    if (!is_orc && (argc != 3 || strcmp(argv[1], "mcjit") != 0))
        errx(2, "usage: llvm_client mcjit|orc NUMBER");
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    (is_orc ? run_with_orc : run_with_mcjit)(strtoll(argv[2], NULL, 10));
    return 0;
}
