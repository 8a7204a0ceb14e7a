#include "runtime/hotspot/vm/names.h"
#include "runtime/perf_files/dialect.h"
#include "unit.h"

static void assert_text(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    g_free(actual);
}

UNIT_TEST(classes_read_as_in_java)
{
    assert_text(hotspot_class_name("java/util/Map$Entry"), "java.util.Map$Entry");
    assert_text(hotspot_class_name("[[I"), "int[][]");
    assert_text(hotspot_class_name("[Ljava/lang/String;"), "java.lang.String[]");
    assert_text(hotspot_class_name("a/B$$Lambda+0x00007f0c01000a00"), "a.B$$Lambda");
    assert_text(hotspot_source_path("java/util/Map$Entry", "Map.java"), "java/util/Map.java");
    assert_text(hotspot_source_path("Main", "Main.kt"), "Main.kt");
}

UNIT_TEST(signatures_may_be_cut_anywhere)
{
    const char *signature = "(I[[Ljava/lang/String;Z)V";
    assert_text(hotspot_parameters(signature), "(int, java.lang.String[][], boolean)");
    for (size_t length = 0; length < strlen(signature); length++) {
        g_autofree char *cut = g_strndup(signature, length);
        g_autofree char *text = hotspot_parameters(cut);
        assert_true(text[0] == '(' && g_str_has_suffix(text, ")"));
    }
}

static void assert_map_name(const char *line, const char *expected)
{
    AUTO_CLEAR(dialect_reader) reader = {0};
    assert_string_equal(dialect_read(&reader, (struct span){line, strlen(line)}).function.name,
                        expected);
}

UNIT_TEST(perf_maps_read_as_stacks_do)
{
    assert_map_name("int java.lang.String.indexOf(java.lang.String, int)",
                    "java.lang.String.indexOf");
    assert_map_name("void a.B.<init>()", "a.B.<init>");
    assert_map_name("void Main$$Lambda/0x00007f0c01000a00.run()", "Main$$Lambda.run");
    assert_map_name("StubRoutines (1)", "StubRoutines (1)");
    assert_map_name("int solve(a.b)", "int solve(a.b)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_read_as_in_java),
        cmocka_unit_test(signatures_may_be_cut_anywhere),
        cmocka_unit_test(perf_maps_read_as_stacks_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
