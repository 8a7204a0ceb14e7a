#include "sampler/events/core_kinds.h"

#include <stdint.h>

#include "base/containers/each.h"
#include "base/files/file.h"
#include "sampler/perf/cpu_list.h"

static void mark_cpus(GArray *kinds, const char *list, uint32_t type)
{
    g_autoptr(GArray) cpus = cpu_list_parse(list);
    FOR_EACH_IN (cpus, int, cpu) {
        g_array_set_size(kinds, MAX(kinds->len, (guint)*cpu + 1));
        g_array_index(kinds, uint32_t, *cpu) = type;
    }
}

GArray *core_kinds_read(const char *devices_folder)
{
    GArray *kinds = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GDir) folder = g_dir_open(devices_folder, 0, NULL);
    size_t count = 0;
    /* Only a core's PMU has a file named "cpus". The others call it "cpumask". */
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *cpus_path = g_build_filename(devices_folder, name, "cpus", NULL);
        g_autofree char *type_path = g_build_filename(devices_folder, name, "type", NULL);
        g_autofree char *list = NULL;
        if (g_file_get_contents(cpus_path, &list, NULL, NULL) && g_ascii_isdigit(*list)) {
            mark_cpus(kinds, list, file_read_number(type_path, 0));
            count++;
        }
    }
    return count > 1 ? kinds : g_array_set_size(kinds, 0);
}

static bool is_a_kind(const GArray *kinds, uint32_t type)
{
    for (size_t cpu = 0; cpu < kinds->len; cpu++)
        if (g_array_index(kinds, uint32_t, cpu) == type)
            return true;
    return false;
}

bool core_kinds_adapt(const GArray *kinds, int cpu, struct perf_event_attr *attribute)
{
    uint32_t own = (guint)cpu < kinds->len ? g_array_index(kinds, uint32_t, cpu) : 0;
    if (!own)
        return true;
    if (attribute->type != PERF_TYPE_HARDWARE && attribute->type != PERF_TYPE_HW_CACHE)
        return attribute->type == own || !is_a_kind(kinds, attribute->type);
    /* Where no PMU has the raw type, as on Arm, the kernel finds the CPU's own by itself. */
    if (is_a_kind(kinds, PERF_TYPE_RAW))
        attribute->config |= (uint64_t)own << PERF_PMU_TYPE_SHIFT;
    return true;
}
