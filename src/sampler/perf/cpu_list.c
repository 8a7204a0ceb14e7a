#include "sampler/perf/cpu_list.h"

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_CPUS = 1 << 14
};

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

static void add_from_text(cpu_mask mask, const char *text)
{
    for (char *rest; g_ascii_isdigit(*text); text = rest + (*rest == ',')) {
        uint64_t first = g_ascii_strtoull(text, &rest, 10);
        uint64_t last = *rest == '-' ? g_ascii_strtoull(rest + 1, &rest, 10) : first;
        for (uint64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            CPU_SET_S(cpu, sizeof(cpu_mask), mask);
    }
}

static GArray *to_list(const cpu_mask mask)
{
    GArray *cpus = g_array_new(false, false, sizeof(int));
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof(cpu_mask), mask))
            g_array_append_val(cpus, cpu);
    return cpus;
}

GArray *cpu_list_parse(const char *text)
{
    cpu_mask mask = {0};
    add_from_text(mask, text);
    return to_list(mask);
}

GArray *cpu_list_online(const GArray *pids)
{
    cpu_mask mask = {0};
    sched_getaffinity(0, sizeof mask, mask);
    for (size_t i = 0; pids && i < pids->len; i++) {
        cpu_mask own = {0};
        sched_getaffinity(g_array_index(pids, pid_t, i), sizeof own, own);
        CPU_OR_S(sizeof mask, mask, mask, own);
    }
    g_autofree char *text = NULL;
    if (g_file_get_contents("/sys/devices/system/cpu/online", &text, NULL, NULL))
        add_from_text(mask, text);
    return to_list(mask);
}
