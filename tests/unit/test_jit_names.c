#include "runtime/gdb_jit/names.h"
#include "runtime/perf_files/perf_files.h"
#include "unit.h"

UNIT_TEST(names_in_maps_read_as_the_user_wrote_them)
{
    static const char *const rows[][3] = {
        {"$lists:map/2", "lists:map/2", "BEAM"},
        {"'Elixir.Enum':sum/1-CodeInfoPrologue", "'Elixir.Enum':sum/1", "BEAM"},
        {"$global::process_main", "global::process_main", "BEAM"},
        {"Space.Split:hot_a (int,string)", "Space.Split:hot_a", "Mono"},
        {"JSC-FTL: hot_a#EhDOvt", "hot_a", "JavaScriptCore"},
        {"JSC-DFG: #EhDOvt", "(anonymous)", "JavaScriptCore"},
        {"TRACE-1$hot_a$2", "hot_a", "opcache"},
        {"JIT$Split::hot_a", "Split::hot_a", "opcache"},
        {"JIT$$exit", "JIT$$exit", "opcache"},
        {"TRACE-1$", "TRACE-1$", "JIT"},
        {"space::solve (int)", "space::solve (int)", "JIT"},
        {"RegExp:a (b)", "RegExp:a (b)", "V8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        AUTO_CLEAR(dialect_reader) reader = {0};
        struct code_label label =
            dialect_read(&reader, (struct span){rows[i][0], strlen(rows[i][0])});
        assert_string_equal(label.function.name, rows[i][1]);
        assert_string_equal(label.dialect->module, rows[i][2]);
    }
}

UNIT_TEST(so_do_symbols_in_objects)
{
    static const char *const rows[][2] = {
        {"julia_hot_a_47", "hot_a"},
        {"_ZN8__main__5hot_aB2v1B6c8tJTCEx", "__main__::hot_a"},
        {"julia_set", "(as it is)"},
        {"julia__7", "(as it is)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = gdb_jit_name_of(rows[i][0]);
        assert_string_equal(name ?: "(as it is)", rows[i][1]);
    }
}

UNIT_TEST(a_dump_is_known_by_the_name_of_its_file)
{
    assert_true(perf_files_is_dump(&(struct map_entry){.path = "/tmp/jit-12.dump (deleted)"}));
    assert_true(perf_files_is_dump(&(struct map_entry){.path = "/tmp/jit-14-12-cJTTF5"}));
    assert_false(perf_files_is_dump(&(struct map_entry){.path = "/tmp/jit-cache"}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_in_maps_read_as_the_user_wrote_them),
        cmocka_unit_test(so_do_symbols_in_objects),
        cmocka_unit_test(a_dump_is_known_by_the_name_of_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
