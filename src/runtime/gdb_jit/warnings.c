#include "runtime/gdb_jit/warnings.h"

#include "base/text.h"
#include "runtime/perf_files/perf_files.h"

enum {
    FEW_SAMPLES = 10
};

static void warn_of_beginning(const struct runtime_process *process,
                              const struct gdb_jit_beginning *beginning)
{
    /* Many programs have the interface and never use it. Of one that has ended we cannot tell. */
    bool has_cost_samples = beginning->is_readable ? beginning->descriptor.relevant_entry &&
                                                         beginning->unknown_samples > 0
                                                   : beginning->unknown_samples > FEW_SAMPLES;
    if (has_cost_samples)
        runtime_warn(process->host,
                     "process %d ran JIT code before its objects could first be read, and may "
                     "have freed some; samples from that time count as unknown code (%s), and a "
                     "less busy machine has fewer",
                     process->target.pid, TEXT_COUNT(beginning->unknown_samples));
    else if (beginning->descriptor.action == GDB_JIT_UNREGISTER &&
             runtime_options(process->host)->wants_all_code)
        runtime_warn(process->host,
                     "process %d freed at least one JIT object before any could be read; a less "
                     "busy machine misses fewer",
                     process->target.pid);
}

void gdb_jit_warn(const struct runtime_process *process, const struct gdb_jit_losses *losses,
                  const struct gdb_jit_beginning *beginning, uint64_t last_unknown)
{
    warn_of_beginning(process, beginning);
    pid_t pid = process->target.pid;
    /* ORC makes and frees an object as it shuts down, in which no sample is likely to fall. */
    if (losses->missed &&
        (last_unknown >= losses->first_miss || runtime_options(process->host)->wants_all_code))
        runtime_warn(process->host,
                     "process %d freed JIT objects before they could be read (%s); their samples "
                     "count as unknown code, and a less busy machine misses fewer",
                     pid, TEXT_COUNT(losses->missed));
    if (losses->may_miss)
        runtime_warn(
            process->host,
            "process %d replaces JIT objects, too fast for a hardware breakpoint or with none to "
            "be had; those that lived less than 4 ms may be missed, and reused addresses count as "
            "ambiguous",
            pid);
    if (losses->unusable && !perf_files_are_written(process))
        runtime_warn(process->host,
                     "process %d registered JIT objects that are not readable ELF (%s); their code "
                     "has no names unless it also writes a jitdump or a perf map",
                     pid, TEXT_COUNT(losses->unusable));
    if (losses->is_damaged)
        runtime_warn(process->host,
                     "the GDB JIT list of process %d is damaged; functions beyond the damage have "
                     "no names",
                     pid);
}
