#include "rewrite/eh_writer.h"
#include "unit.h"

#include "code/cfi/cfi.h"
#include "rewrite/unwind_rows.h"

enum {
    OLD = 0x10000,
    NEW = 0x20000
};

static struct instruction decode(const uint8_t *bytes, uint64_t address)
{
    struct instruction instruction;
    assert_true(
        x86_64_instruction_set.decode(bytes, INSTRUCTION_MAX_LENGTH, address, &instruction));
    return instruction;
}

static bool move_one(const uint8_t *bytes, uint64_t address, uint8_t *code)
{
    AUTO(assembly) assembly = assembly_create(arch_named("x86_64"));
    struct instruction instruction = decode(bytes, OLD);
    assembly_move(assembly, &instruction, bytes);
    assembly_lay_out(assembly, address);
    return assembly_emit(assembly, code, NULL, NULL);
}

UNIT_TEST(moved_instructions_keep_their_referents)
{
    static const uint8_t samples[][INSTRUCTION_MAX_LENGTH] = {
        {0x74, 0x10}, {0xeb, 0xf0}, {0xe8, 1, 2}, {0x0f, 0x85, 9}, {0x83, 0x3d, 4, 0, 0, 0, 7}};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        uint8_t code[MOVER_MAX_SIZE] = {0};
        assert_true(move_one(samples[i], NEW, code));
        struct instruction before = decode(samples[i], OLD), after = decode(code, NEW);
        assert_int_equal(after.flow, before.flow);
        assert_int_equal(after.operands[0].value, before.operands[0].value);
    }
}

UNIT_TEST(a_branch_without_a_wide_form_goes_through_a_jump)
{
    uint8_t code[MOVER_MAX_SIZE] = {0};
    assert_true(move_one((uint8_t[INSTRUCTION_MAX_LENGTH]){0xe3, 0x10}, NEW, code));
    assert_int_equal(decode(code, NEW).operands[0].value, NEW + 4);
    assert_int_equal(decode(code + 2, NEW + 2).operands[0].value, NEW + 9);
    assert_int_equal(decode(code + 4, NEW + 4).operands[0].value, OLD + 0x12);
}

UNIT_TEST(far_away_a_branch_reaches_and_a_load_does_not)
{
    const uint64_t far = UINT64_C(1) << 40, target = OLD + 0x12;
    uint8_t code[MOVER_MAX_SIZE] = {0};
    assert_true(move_one((uint8_t[INSTRUCTION_MAX_LENGTH]){0x74, 0x10}, far, code));
    assert_memory_equal(code, "\x75\x0e\xff\x25\0\0\0\0", 8);
    assert_memory_equal(code + 8, &target, sizeof target);
    assert_false(move_one((uint8_t[INSTRUCTION_MAX_LENGTH]){0x8b, 0x05}, far, code));
}

UNIT_TEST(unwind_rows_follow_code_in_any_order)
{
    /* push rbx; pop rbx; ret */
    static const uint8_t code[3 + INSTRUCTION_MAX_LENGTH] = {0x53, 0x5b, 0xc3};
    static const uint8_t initial[] = {0x0c, 7, 8, 0x90, 1};
    static const uint8_t steps[] = {0x41, 0x0e, 16, 0x83, 2, 0x41, 0x0e, 8, 0xc3};
    const struct arch *arch = arch_named("x86_64");
    struct eh_common common = {1, -8, 16, .table_encoding = 0xff,
                               .program = cursor_over(initial, sizeof initial)};
    struct eh_entry entry = {&common, OLD, OLD + 3, 0, cursor_over(steps, sizeof steps)};

    AUTO(assembly) assembly = assembly_create(arch);
    uint32_t start = assembly_labels(assembly, 2);
    assembly_bind(assembly, start);
    for (size_t i = 0; i < 3; i++) {
        struct instruction instruction = decode(code + i, OLD + i);
        assembly_move(assembly, &instruction, code + i);
    }
    assembly_set_origin(assembly, OLD + 1, 128);
    assembly_insert(assembly, "\x90", 1);
    assembly_bind(assembly, start + 1);
    uint64_t size = assembly_lay_out(assembly, NEW);

    AUTO(unwind_rows) rows = unwind_rows_read(&entry);
    g_autoptr(GArray) spans = assembly_spans(assembly, start, start + 1);
    g_autoptr(GByteArray) program = g_byte_array_new();
    unwind_rows_carry(rows, arch, spans, program);
    AUTO(eh_writer) writer = eh_writer_create(0x30000);
    eh_writer_add(writer, &(struct eh_entry){&common, NEW, NEW + size, 0,
                                             cursor_over(program->data, program->len)});
    g_autoptr(GByteArray) section = g_byte_array_new();
    eh_writer_put_frames(writer, section);

    struct cfi *cfi = cfi_from_eh_frame(section->data, section->len, 0x30000, arch);
    static const int offsets[] = {8, 16, 8, 16 + 128};
    for (size_t i = 0; i < size; i++) {
        struct frame_rule rule;
        assert_true(cfi_find_rule(cfi, NEW + i, &rule));
        assert_int_equal(rule.cfa_offset, offsets[i]);
        assert_int_equal(rule.saved_count, i % 2);
    }
    cfi_release(cfi);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moved_instructions_keep_their_referents),
        cmocka_unit_test(a_branch_without_a_wide_form_goes_through_a_jump),
        cmocka_unit_test(far_away_a_branch_reaches_and_a_load_does_not),
        cmocka_unit_test(unwind_rows_follow_code_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
