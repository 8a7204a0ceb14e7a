#include "runtime/hotspot/warnings.h"

#define PERF_MAP_FLAG "DumpPerfMapAtExit"

enum {
    OLDEST_SUPPORTED = 8,
    FEW_STACKS = 10
};

/* A VM refuses to start with a flag that it lacks. Its tables may be of no use in finding out. */
static bool has_flag(const struct elf_image *library, const char *name)
{
    const Elf_Data *text = elf_rawdata(elf_section_named(library->elf, ".rodata", NULL), NULL);
    return text && text->d_buf && memmem(text->d_buf, text->d_size, name, strlen(name) + 1);
}

void hotspot_warn_of_layout(struct runtime_host *host, const struct hotspot_vm *vm,
                            const char *lacking)
{
    if (!has_flag(vm->library, PERF_MAP_FLAG))
        runtime_warn(host,
                     "Java frames have no names, because this JVM is too old for jitscope, and no "
                     "flag makes it write a perf map; run the program on JDK %d or later",
                     OLDEST_SUPPORTED);
    else
        runtime_warn(host,
                     "this JVM's layout is new to jitscope (it has no %.*s); start java with "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+" PERF_MAP_FLAG " "
                     "-XX:+PreserveFramePointer to get names from its perf map",
                     (int)strcspn(lacking, "|"), lacking);
}

static bool are_many(const struct hotspot_walker *walker, struct hotspot_stack_count unknown)
{
    return unknown.count > MAX(FEW_STACKS, walker->stacks.count / 100);
}

void hotspot_warn_of_late_reading(struct runtime_host *host, const struct hotspot_walker *walker)
{
    if (are_many(walker, walker->unknown_while_running))
        runtime_warn(host, "some frames read " HOTSPOT_UNKNOWN_METHOD
                           ", because the JVM may have freed their code or class before jitscope "
                           "read it; start java with -Xnoclassgc and "
                           "-XX:ReservedCodeCacheSize=512m, or record on a less busy machine");
    if (are_many(walker, walker->unknown_after_end))
        runtime_warn(host, "the last frames read " HOTSPOT_UNKNOWN_METHOD
                           ", because the JVM ended before jitscope had caught up; record on a "
                           "less busy machine");
    if (are_many(walker, walker->without_scopes))
        runtime_warn(
            host,
            "some stacks lack their lines and inlined calls, because the JVM freed "
            "their code, or ended, before jitscope had read it; record on a less busy machine");
}
