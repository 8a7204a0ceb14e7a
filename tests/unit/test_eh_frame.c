/* What becomes of a damaged unwind table that a JIT hands us. */
#include "arch/x86_64/x86_64.h"
#include "base/binary/bytes.h"
#include "code/cfi/cfi.h"
#include "unit.h"

#include <dwarf.h>

enum {
    START = 0x1000
};

/* One function with this program. `junk` follows the table. */
static struct cfi *create_table(const GByteArray *program, const char *junk)
{
    const uint8_t common[] = {0, 0, 0, 0, 1, 0, 1, 0x78, 16, DW_CFA_def_cfa, 7, 8, 0x90, 1};
    g_autoptr(GByteArray) entry = g_byte_array_new();
    bytes_put_unsigned(entry, 4 + sizeof common + 4, 4);
    bytes_put_unsigned(entry, START, 8);
    bytes_put_unsigned(entry, 16, 8);
    g_byte_array_append(entry, program->data, program->len);

    g_autoptr(GByteArray) table = g_byte_array_new();
    bytes_put_unsigned(table, sizeof common, 4);
    g_byte_array_append(table, common, sizeof common);
    bytes_put_unsigned(table, entry->len, 4);
    g_byte_array_append(table, entry->data, entry->len);
    g_byte_array_append(table, (const uint8_t *)junk, strlen(junk));
    return cfi_from_eh_frame(table->data, table->len, 0, &x86_64_arch);
}

static bool is_accepted(const GByteArray *program, const char *junk)
{
    struct cfi *cfi = create_table(program, junk);
    bool found = cfi_find_rule(cfi, START, &(struct frame_rule){0});
    assert_int_equal(cfi_claim_damage(cfi), !found);
    assert_false(cfi_claim_damage(cfi));
    cfi_release(cfi);
    return found;
}

/* The function has saved the register of this number. */
static bool has_rule(uint32_t number, const char *junk)
{
    g_autoptr(GByteArray) program = g_byte_array_new();
    bytes_put_unsigned(program, DW_CFA_offset_extended, 1);
    bytes_put_uleb(program, number);
    bytes_put_uleb(program, 2);
    return is_accepted(program, junk);
}

UNIT_TEST(refuses_a_register_that_no_processor_has)
{
    assert_true(has_rule(X86_64_RBX, ""));
    assert_true(has_rule(125, ""));
    assert_false(has_rule(100000, ""));
}

UNIT_TEST(keeps_what_precedes_a_cut_entry)
{
    assert_true(has_rule(X86_64_RBX, "junk after the table"));
}

UNIT_TEST(refuses_to_remember_rows_without_end)
{
    g_autoptr(GByteArray) program = g_byte_array_new();
    for (int i = 0; i < 10000; i++)
        bytes_put_unsigned(program, DW_CFA_remember_state | DW_CFA_restore_state << 8, 2);
    assert_true(is_accepted(program, ""));
    memset(program->data, DW_CFA_remember_state, program->len);
    assert_false(is_accepted(program, ""));
}

UNIT_TEST(an_address_without_an_entry_is_no_damage)
{
    g_autoptr(GByteArray) program = g_byte_array_new();
    struct cfi *cfi = create_table(program, "");
    assert_false(cfi_find_rule(cfi, START + 16, &(struct frame_rule){0}));
    assert_false(cfi_claim_damage(cfi));
    cfi_release(cfi);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_a_register_that_no_processor_has),
        cmocka_unit_test(keeps_what_precedes_a_cut_entry),
        cmocka_unit_test(refuses_to_remember_rows_without_end),
        cmocka_unit_test(an_address_without_an_entry_is_no_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
