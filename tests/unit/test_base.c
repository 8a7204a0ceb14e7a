#include "base/binary/bytes.h"
#include "base/binary/cursor.h"
#include "base/containers/diff.h"
#include "base/containers/range_map.h"
#include "base/text.h"
#include "unit.h"

UNIT_TEST(numbers_survive_a_round_trip)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (int bit = 0; bit < 64; bit++) {
        for (uint64_t near = -1; near != 2; near++) {
            uint64_t value = (UINT64_C(1) << bit) + near;
            g_byte_array_set_size(bytes, 0);
            bytes_put_uleb(bytes, value);
            bytes_put_sleb(bytes, value);
            bytes_put_sleb(bytes, -value);
            struct cursor cursor = cursor_over(bytes->data, bytes->len);
            assert_int_equal(cursor_uleb(&cursor), value);
            assert_int_equal(cursor_sleb(&cursor), value);
            assert_int_equal(cursor_sleb(&cursor), -value);
            assert_false(cursor.failed);
            assert_int_equal(cursor_left(&cursor), 0);
        }
    }
}

UNIT_TEST(a_cursor_fails_at_the_end_and_stays_failed)
{
    struct cursor cursor = cursor_over("abc", 3);
    assert_string_equal(cursor_string(&cursor), "");
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);

    cursor = cursor_over("\x80\x80", 2);
    assert_int_equal(cursor_uleb(&cursor), 0);
    assert_true(cursor.failed);

    cursor = cursor_over("abc", 3);
    assert_true(cursor_slice(&cursor, UINT64_MAX).failed);
}

UNIT_TEST(hostile_text_becomes_printable)
{
    const char text[] = "é\033[2J\xff\xc2\x9b\0z";
    g_autofree char *printable = text_printable(text, sizeof text - 1);
    assert_string_equal(printable, "é\\x1b[2J\\xff\\xc2\\x9b\\x00z");
    assert_true(text_is_printable(printable, strlen(printable)));
}

UNIT_TEST(near_names_come_nearest_first)
{
    const char *names[] = {"unrelated", "java.util.HashMap.getNode", "java.util.HashMap.get"};
    g_autofree char *near = text_near_names("*hashmp.get", names, 3, 5);
    assert_string_equal(near, "'java.util.HashMap.get', 'java.util.HashMap.getNode'");
    g_autofree char *swapped =
        text_near_names("chrun", (const char *[]){"flushRun", "churn"}, 2, 1);
    assert_string_equal(swapped, "'churn'");
    assert_null(text_near_names("qqqq", names, 3, 5));
}

/* The steps as "=", "-" and "+", after a "!" if it gave up. */
static void expect_steps(const char *before, const char *after, const uint32_t *weights,
                         size_t max_cells, const char *expected)
{
    g_autofree uint32_t *old_items = g_utf8_to_ucs4_fast(before, -1, NULL);
    g_autofree uint32_t *new_items = g_utf8_to_ucs4_fast(after, -1, NULL);
    struct diff_request request = {
        {old_items, strlen(before)}, {new_items, strlen(after)}, weights, max_cells};
    g_autoptr(GByteArray) steps = g_byte_array_new();
    g_autoptr(GString) text = g_string_new(diff_align(request, steps) ? "" : "!");
    for (size_t i = 0; i < steps->len; i++)
        g_string_append_c(text, "=-+"[steps->data[i]]);
    assert_string_equal(text->str, expected);
}

UNIT_TEST(a_diff_keeps_what_weighs_most)
{
    expect_steps("", "a", NULL, 0, "+");
    expect_steps("aa", "a", NULL, 0, "=-");
    expect_steps("axbyc", "abzc", NULL, 6, "=-=-+=");
    expect_steps("axbyc", "abzc", NULL, 5, "!=---++=");
    expect_steps("spab", "sabp", NULL, 9, "=-==+");
    expect_steps("spab", "sabp", (uint32_t[]){1, 3, 1, 1}, 9, "=++=--");
}

static void *retain(void *count)
{
    ++*(int *)count;
    return count;
}

static void release(void *count)
{
    assert_true(--*(int *)count >= 0);
}

UNIT_TEST(the_range_map_agrees_with_an_array)
{
    enum {
        SPACE = 8192,
        STEPS = 20000
    };
    static int references[STEPS];
    static void *model[SPACE];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct range_map *map = range_map_create(retain, release);
    for (int step = 0; step < STEPS; step++) {
        int start = g_rand_int_range(random, 0, SPACE);
        int length = g_rand_int_range(random, 0, step % 500 ? 12 : 3000);
        int end = MIN(start + length, SPACE);
        void *value = step % 5 ? &references[step] : NULL;
        if (value)
            range_map_insert(map, start, end, value);
        else
            range_map_remove(map, start, end);
        for (int address = start; address < end; address++)
            model[address] = value;
        if (step % 100 != 0)
            continue;

        struct range_map *copy = range_map_copy(map);
        range_map_destroy(map);
        map = copy;
        void *next = NULL;
        for (int address = SPACE; address-- > 0;) {
            const struct range *range = range_map_find(map, address);
            assert_ptr_equal(range ? range->value : NULL, model[address]);
            next = model[address] ?: next;
            range = range_map_next(map, address);
            assert_ptr_equal(range ? range->value : NULL, next);
        }
    }
    range_map_destroy(map);
    for (int step = 0; step < STEPS; step++)
        assert_int_equal(references[step], 0);
}

/* As a word of another process may, between the comparison and the result. */
UNIT_TEST(a_bound_holds_for_a_value_that_changes)
{
    const int values[] = {1, 1000, 20, -1000, 5, 1000}, *next = values;
    assert_int_equal(MIN(*next++, 10), 1);
    assert_int_equal(MIN(*next++, 10), 10);
    assert_int_equal(MAX(*next++, 10), 20);
    assert_int_equal(MAX(*next++, 10), 10);
    assert_int_equal(CLAMP(*next++, 0, 10), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_survive_a_round_trip),
        cmocka_unit_test(a_cursor_fails_at_the_end_and_stays_failed),
        cmocka_unit_test(a_bound_holds_for_a_value_that_changes),
        cmocka_unit_test(hostile_text_becomes_printable),
        cmocka_unit_test(near_names_come_nearest_first),
        cmocka_unit_test(a_diff_keeps_what_weighs_most),
        cmocka_unit_test(the_range_map_agrees_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
