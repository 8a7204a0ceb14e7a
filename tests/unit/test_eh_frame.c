/* What becomes of a damaged unwind table that a JIT hands us. */
#include "arch/x86_64/x86_64.h"
#include "base/bytes.h"
#include "code/cfi.h"
#include "unit.h"

#include <dwarf.h>

enum {
    START = 0x1000
};

/* One function, which has saved the register of this number. `junk` follows the table. */
static bool has_rule(uint32_t number, const char *junk)
{
    const uint8_t common[] = {0, 0, 0, 0, 1, 0, 1, 0x78, 16, DW_CFA_def_cfa, 7, 8, 0x90, 1};
    g_autoptr(GByteArray) entry = g_byte_array_new();
    bytes_put_unsigned(entry, 4 + sizeof common + 4, 4);
    bytes_put_unsigned(entry, START, 8);
    bytes_put_unsigned(entry, 16, 8);
    bytes_put_unsigned(entry, DW_CFA_offset_extended, 1);
    bytes_put_uleb(entry, number);
    bytes_put_uleb(entry, 2);

    g_autoptr(GByteArray) table = g_byte_array_new();
    bytes_put_unsigned(table, sizeof common, 4);
    g_byte_array_append(table, common, sizeof common);
    bytes_put_unsigned(table, entry->len, 4);
    g_byte_array_append(table, entry->data, entry->len);
    g_byte_array_append(table, (const uint8_t *)junk, strlen(junk));

    struct cfi *cfi = cfi_from_eh_frame(table->data, table->len, 0, &x86_64_arch);
    bool found = cfi_find_rule(cfi, START, &(struct frame_rule){0});
    cfi_release(cfi);
    return found;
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_a_register_that_no_processor_has),
        cmocka_unit_test(keeps_what_precedes_a_cut_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
