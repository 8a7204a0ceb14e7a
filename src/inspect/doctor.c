#include "inspect/doctor.h"

#include <sys/resource.h>

#include "base/error.h"
#include "base/files/file.h"
#include "base/text.h"
#include "sampler/perf/cpu_list.h"
#include "sampler/perf/group.h"
#include "sampler/ptrace/refusal.h"
#include "sampler/sampler.h"
#include "target/launch.h"

enum {
    TRIAL_HZ = 1000,
    AMPLE_RING = 2 << 20, /* enough for the deepest copies at 8,192 Hz */
};

static void clear_finding(void *finding)
{
    g_free(((struct doctor_finding *)finding)->detail);
}

/* It works unless there is a `lack`, which this takes. Returns whether it works. */
static bool note(struct doctor *doctor, const char *key, const char *label, const char *benefit,
                 GError *lack)
{
    struct doctor_finding finding = {key, label, !lack, g_strdup(lack ? lack->message : benefit)};
    g_array_append_val(doctor->findings, finding);
    g_clear_error(&lack);
    return finding.works;
}

/* Returns why these events cannot be recorded, or NULL. `leader` may be NULL. */
static GError *try_events(const char *list, struct perf_event_attr *leader)
{
    GError *lack = NULL;
    AUTO_CLEAR(counter_set) set = {0};
    AUTO_CLEAR(perf_group) group = {0};
    if (counter_set_parse(&set, list, TRIAL_HZ, &lack) &&
        perf_group_init(&group, &set, TRIAL_HZ, &lack) && leader)
        *leader = group.members[0];
    return lack;
}

G_GNUC_PRINTF(2, 3)
static GError *lack_unless(bool works, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GError *lack =
        works ? NULL : g_error_new_valist(JITSCOPE_ERROR, ERROR_FAILED, format, arguments);
    va_end(arguments);
    return lack;
}

static void check_locked_memory(struct doctor *doctor)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0) /* our own, as `record` raises it */
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    GError *lack = NULL;
    g_autoptr(GArray) cpus = cpu_list_online(0);
    g_autoptr(GArray) rings = perf_rings_create(cpus, AMPLE_RING, true, &lack);
    if (rings) {
        size_t size = g_array_index(rings, struct perf_ring, 0).size;
        lack = lack_unless(size == AMPLE_RING,
                           "only %zu KiB for each CPU, so high rates cut deep stacks; 'sudo sysctl "
                           "kernel.perf_event_mlock_kb=%d' gives enough",
                           size >> 10, (AMPLE_RING + getpagesize()) >> 10);
    }
    note(doctor, "locked_memory", "Locked memory", "enough for deep stacks at 8,192 Hz", lack);
}

static void check_counters(struct doctor *doctor)
{
    struct perf_event_attr leader = {0};
    g_autoptr(GError) refusal = try_events("cycles", NULL);
    doctor->has_pmu = note(
        doctor, "pmu", "Hardware counters", "-e samples on them",
        lack_unless(!refusal, "cannot sample on cycles; in a virtual machine, ask the host for a "
                              "virtual PMU, as QEMU's '-cpu host' gives"));
    GError *lack = try_events("task-clock,page-faults", &leader);
    note(doctor, "event_groups", "Event groups", "-e follows new threads from their start",
         lack
             ?: lack_unless(
                    leader.inherit,
                    "-e misses the first milliseconds of each new thread; Linux 6.12 does not"));

    g_autoptr(GPtrArray) names = counter_generic_names();
    for (size_t i = 0; i < names->len; i++) {
        g_autoptr(GError) failure = try_events(names->pdata[i], NULL);
        if (!failure)
            g_ptr_array_add(doctor->events, g_strdup(names->pdata[i]));
    }
}

static bool check_perf_events(struct doctor *doctor)
{
    GError *lack = NULL;
    AUTO_CLEAR(perf_group) group = {0};
    perf_group_init(&group, NULL, TRIAL_HZ, &lack);
    int64_t limit = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);
    g_autofree char *benefit = g_strdup_printf("up to %s Hz", TEXT_COUNT(limit));
    if (!note(doctor, "perf_events", "Perf events", benefit, lack))
        return false;
    note(doctor, "kernel_stacks", "Kernel stacks", "time in the kernel is sampled",
         lack_unless(!group.members[0].exclude_kernel,
                     "time in the kernel is counted but not sampled; run as root, or "
                     "'sudo sysctl kernel.perf_event_paranoid=1'"));
    check_locked_memory(doctor);
    check_counters(doctor);
    return true;
}

/* The child waits for a word that never comes, and runs nothing. */
static bool check_ptrace(struct doctor *doctor)
{
    GError *lack = NULL, *wall_lack = NULL;
    AUTO_CLEAR(launch) child = {0};
    if (launch_prepare(&child, "", (char *[]){"a child", NULL}, NULL, NULL, &lack)) {
        ptrace_check_permission(child.pid, &lack);
        wall_sampler_check(child.pid, &wall_lack);
    }
    bool works = note(doctor, "ptrace_launch", "Ptrace, launched",
                      "for programs that jitscope starts", lack);
    int scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (works)
        note(
            doctor, "ptrace_attach", "Ptrace, attached", "for -p, stack and patch",
            lack_unless(scope == 0 || geteuid() == 0,
                        "kernel.yama.ptrace_scope is %d, so -p cannot read a process's code; 'sudo "
                        "sysctl kernel.yama.ptrace_scope=0' allows it",
                        scope));
    note(doctor, "wall", "Wall clock", "--wall sees blocked threads", wall_lack);
    return works;
}

static void check_tools(struct doctor *doctor)
{
    static const struct {
        const char *key, *name, *purpose, *package;
    } tools[] = {
        {"assembler", "as", "patch assembles with it", "binutils"},
        {"pager", "less", "long reports go through it, unless PAGER names another", "less"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        g_autofree char *path = g_find_program_in_path(tools[i].name);
        note(doctor, tools[i].key, tools[i].name, tools[i].purpose,
             lack_unless(path, "%s, and it is not on PATH; install the package %s",
                         tools[i].purpose, tools[i].package));
    }
}

struct doctor *doctor_run(void)
{
    struct doctor *doctor = g_new(struct doctor, 1);
    *doctor = (struct doctor){g_array_new(false, false, sizeof(struct doctor_finding)),
                              .events = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(doctor->findings, clear_finding);
    bool has_perf = check_perf_events(doctor), has_ptrace = check_ptrace(doctor);
    doctor->engine = has_perf ? "perf" : has_ptrace ? "ptrace" : NULL;
    check_tools(doctor);
    return doctor;
}

void doctor_destroy(struct doctor *doctor)
{
    g_array_unref(doctor->findings);
    g_ptr_array_unref(doctor->events);
    g_free(doctor);
}
