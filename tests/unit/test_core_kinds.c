#include <glib/gstdio.h>

#include "sampler/events/core_kinds.h"
#include "unit.h"

struct pmu {
    const char *name, *type, *list_file, *list;
};

/* Reads the kinds from a folder that is laid out as the kernel's. */
static GArray *kinds_of(const struct pmu *pmus, size_t count)
{
    g_autofree char *root = g_dir_make_tmp("pmus-XXXXXX", NULL);
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        char *folder = g_build_filename(root, pmus[i].name, NULL);
        char *type = g_build_filename(folder, "type", NULL);
        char *list = g_build_filename(folder, pmus[i].list_file, NULL);
        g_mkdir(folder, 0700);
        g_file_set_contents(type, pmus[i].type, -1, NULL);
        g_file_set_contents(list, pmus[i].list, -1, NULL);
        g_ptr_array_add(made, type);
        g_ptr_array_add(made, list);
        g_ptr_array_add(made, folder);
    }
    GArray *kinds = core_kinds_read(root);
    for (size_t i = 0; i < made->len; i++)
        g_remove(made->pdata[i]);
    g_remove(root);
    return kinds;
}

/* UINT64_MAX if that CPU lacks it. */
static uint64_t config_on(const GArray *kinds, int cpu, uint32_t type, uint64_t config)
{
    struct perf_event_attr event = {.type = type, .config = config};
    return core_kinds_adapt(kinds, cpu, &event) ? event.config : UINT64_MAX;
}

static void intel_events_are_aimed_at_each_kind(G_GNUC_UNUSED void **state)
{
    const struct pmu pmus[] = {{"cpu_core", "4\n", "cpus", "0-3,8\n"},
                               {"cpu_atom", "10\n", "cpus", "4-7\n"},
                               {"uncore_imc", "12\n", "cpumask", "0\n"}};
    g_autoptr(GArray) kinds = kinds_of(pmus, G_N_ELEMENTS(pmus));
    assert_int_equal(config_on(kinds, 8, PERF_TYPE_HARDWARE, 1), 0x400000001);
    assert_int_equal(config_on(kinds, 5, PERF_TYPE_HW_CACHE, 1), 0xa00000001);
    assert_int_equal(config_on(kinds, 0, PERF_TYPE_RAW, 0xc0), 0xc0);
    assert_int_equal(config_on(kinds, 5, PERF_TYPE_RAW, 0xc0), UINT64_MAX);
    assert_int_equal(config_on(kinds, 5, PERF_TYPE_SOFTWARE, 2), 2);
}

static void arm_events_are_left_to_the_kernel(G_GNUC_UNUSED void **state)
{
    const struct pmu pmus[] = {{"armv8_cortex_a53", "8\n", "cpus", "0-3\n"},
                               {"armv8_cortex_a72", "9\n", "cpus", "4-5\n"}};
    g_autoptr(GArray) kinds = kinds_of(pmus, G_N_ELEMENTS(pmus));
    assert_int_equal(config_on(kinds, 4, PERF_TYPE_HARDWARE, 1), 1);
    assert_int_equal(config_on(kinds, 0, PERF_TYPE_RAW, 0x11), 0x11);
    assert_int_equal(config_on(kinds, 0, 9, 0x11), UINT64_MAX);
    g_autoptr(GArray) uniform = kinds_of(pmus, 1);
    assert_int_equal(uniform->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intel_events_are_aimed_at_each_kind),
        cmocka_unit_test(arm_events_are_left_to_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
