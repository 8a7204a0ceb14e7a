#include <stdbool.h>

#include "base/auto.h"
#include "base/containers/row_table.h"
#include "base/containers/search.h"
#include "base/containers/sort.h"
#include "base/containers/text_table.h"
#include "unit.h"

UNIT_TEST(a_row_table_agrees_with_an_id_table)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    AUTO_CLEAR(row_table) rows = {0};
    AUTO_CLEAR(id_table) model = {0};
    for (uint32_t step = 1; step < 20000; step++) {
        uint32_t row = g_rand_int_range(chance, 0, step / 8 + 1);
        uint64_t key = (uint64_t)g_rand_int_range(chance, 0, 3) << 32 | g_rand_int(chance) % 3;
        assert_int_equal(row_table_get(&rows, row, key), id_table_get(&model, key, row));
        uint32_t *id = row_table_slot(&rows, row, key);
        assert_int_equal(*id, id_table_get(&model, key, row));
        *id = *id_table_slot(&model, key, row) = step;
    }
    assert_int_equal(row_table_get(&rows, UINT32_MAX, 0), 0);
}

UNIT_TEST(texts_are_kept_once_and_numbered_in_order)
{
    AUTO_CLEAR(text_table) table = {0};
    const char *first = text_table_add(&table, "", 0);
    for (int round = 0; round < 2; round++) {
        /* So many that some hashes collide. */
        for (uint32_t number = 2; number < 300000; number++) {
            g_autofree char *text = g_strdup_printf("function %u!", number);
            const char *copy = text_table_add(&table, text, strlen(text) - 1);
            assert_int_equal(text_table_number(copy), number);
            assert_int_equal(strlen(copy), strlen(text) - 1);
            assert_memory_equal(copy, text, strlen(copy));
        }
    }
    assert_ptr_equal(text_table_add(&table, "", 0), first);
}

/* The low half tells equal rows apart. */
static int compare_high_halves(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return COMPARE(*(const uint32_t *)a >> 16, *(const uint32_t *)b >> 16);
}

UNIT_TEST(the_first_rows_are_those_of_a_stable_sort)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (uint32_t length = 1; length < 300; length++) {
        g_autoptr(GArray) rows = g_array_new(false, false, sizeof(uint32_t));
        for (uint32_t i = 0; i < length; i++)
            g_array_append_vals(rows, &(uint32_t){g_rand_int_range(chance, 0, 20) << 16 | i}, 1);
        g_autoptr(GArray) sorted = g_array_copy(rows);
        sort_if_needed(sorted, compare_high_halves, NULL);
        size_t count = g_rand_int_range(chance, 0, 40);
        sort_first(rows, count, compare_high_halves, NULL);
        assert_memory_equal(rows->data, sorted->data, MIN(count ?: length, length) * sizeof length);

        bool is_there[300] = {0};
        for (uint32_t i = 0; i < length; i++)
            is_there[g_array_index(rows, uint32_t, i) & 0xffff] = true;
        assert_null(memchr(is_there, false, length));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_table_agrees_with_an_id_table),
        cmocka_unit_test(texts_are_kept_once_and_numbered_in_order),
        cmocka_unit_test(the_first_rows_are_those_of_a_stable_sort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
