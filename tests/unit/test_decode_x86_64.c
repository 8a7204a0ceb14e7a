#include "unit.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "arch/instruction.h"
#include "base/files/file.h"
#include "code/elf/image.h"
#include "code/elf/parts.h"
#include "disasm/disasm.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

enum {
    ADDRESS = 0x1000
};

static struct instruction decode(const uint8_t *bytes, size_t size)
{
    struct instruction instruction;
    assert_true(x86_64_instruction_set.decode(bytes, size, ADDRESS, &instruction));
    assert_int_equal(instruction.length, size);
    return instruction;
}

static void expect_text(const uint8_t *bytes, size_t size, const char *const *names,
                        const char *expected)
{
    struct instruction instruction = decode(bytes, size);
    g_autoptr(GString) text = g_string_new(NULL);
    x86_64_instruction_set.format(&instruction, bytes, names, text);
    assert_string_equal(text->str, expected);
}

UNIT_TEST(writes_intel_syntax)
{
    expect_text(BYTES("\x48\x8b\x44\x24\xf8"), NULL, "mov rax, qword ptr [rsp-0x8]");
    expect_text(BYTES("\x77\x10"), NULL, "ja 0x1012");
    expect_text(BYTES("\x0f\x94\xc0"), NULL, "sete al");
    expect_text(BYTES("\x48\x8d\x05\x10\0\0\0"), NULL, "lea rax, [rip+0x10]");
    expect_text(BYTES("\x69\xc0\x39\x30\0\0"), NULL, "imul eax, eax, 0x3039");
    expect_text(BYTES("\x66\x0f\x1f\x44\0\0"), NULL, "nop");
    expect_text(BYTES("\x62\xf1\x7d\xc9\xfe\x47\x01"), NULL,
                "vpaddd zmm0 {k1} {z}, zmm0, zmmword ptr [rdi+0x40]");
}

UNIT_TEST(writes_names_for_numbers)
{
    const char *first[] = {"a", NULL}, *second[] = {NULL, "b"};
    expect_text(BYTES("\xe8\0\0\0\0"), first, "call a");
    expect_text(BYTES("\x48\x8d\x05\xf0\xff\xff\xff"), first, "lea rax, [rip+a]");
    expect_text(BYTES("\x48\x8d\x05\0\0\0\0"), first, "lea rax, [rip+a]");
    expect_text(BYTES("\xc7\x44\x88\xf8\x07\0\0\0"), first, "mov dword ptr [rax+rcx*4+a], 0x7");
    expect_text(BYTES("\xc7\x44\x88\xf8\x07\0\0\0"), second, "mov dword ptr [rax+rcx*4-0x8], b");
}

UNIT_TEST(finds_operands_in_the_bytes)
{
    struct instruction store = decode(BYTES("\xc7\x05\x10\0\0\0\xff\xff\xff\xff"));
    const struct instruction_operand *memory = instruction_operand(&store, OPERAND_MEMORY);
    assert_true(memory->is_relative && memory->value == ADDRESS + 10 + 0x10);
    assert_true(memory->offset == 2 && memory->size == 4 && memory->access_size == 4);
    const struct instruction_operand *constant = instruction_operand(&store, OPERAND_IMMEDIATE);
    assert_true(constant->value == UINT32_MAX && constant->offset == 6 && constant->size == 4);
    assert_int_equal(store.flags, INSTRUCTION_WRITES_MEMORY);

    struct instruction canary = decode(BYTES("\x64\x48\x8b\x04\x25\x28\0\0\0"));
    assert_null(instruction_operand(&canary, OPERAND_MEMORY));
    assert_int_equal(decode(BYTES("\xd1\xe0")).operand_count, 0);
}

UNIT_TEST(tells_the_flow)
{
    assert_int_equal(decode(BYTES("\x75\xfe")).flow, FLOW_BRANCH);
    assert_int_equal(decode(BYTES("\x75\xfe")).operands[0].value, ADDRESS);
    assert_int_equal(decode(BYTES("\xff\xe0")).flow, FLOW_JUMP);
    assert_int_equal(decode(BYTES("\xff\xd0")).flow, FLOW_CALL);
    assert_int_equal(decode(BYTES("\xc2\x08\0")).flow, FLOW_RETURN);
    assert_int_equal(decode(BYTES("\x0f\x0b")).flow, FLOW_TRAP);
    assert_int_equal(decode(BYTES("\x0f\x01\xd5")).flow, FLOW_NEXT);
}

UNIT_TEST(tells_what_happens_to_the_flags)
{
    assert_true(decode(BYTES("\x39\xc8")).flags & INSTRUCTION_KILLS_FLAGS);
    assert_int_equal(decode(BYTES("\xff\xc0")).flags, INSTRUCTION_CHANGES_FLAGS);
    assert_int_equal(decode(BYTES("\xd3\xe0")).flags, INSTRUCTION_CHANGES_FLAGS);
    assert_true(decode(BYTES("\x11\xc8")).flags & INSTRUCTION_READS_FLAGS);
}

UNIT_TEST(survives_any_bytes)
{
    struct instruction instruction;
    assert_false(x86_64_instruction_set.decode(BYTES("\xe8\0\0"), ADDRESS, &instruction));
    assert_false(x86_64_instruction_set.decode(BYTES(""), ADDRESS, &instruction));

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int round = 0; round < 100000; round++) {
        uint8_t bytes[INSTRUCTION_MAX_LENGTH];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = g_rand_int(random);
        if (!x86_64_instruction_set.decode(bytes, sizeof bytes, ADDRESS, &instruction))
            continue;
        for (size_t i = 0; i < instruction.operand_count; i++) {
            const struct instruction_operand *operand = &instruction.operands[i];
            assert_in_range(operand->offset + operand->size, operand->offset + 1,
                            instruction.length);
        }
        x86_64_instruction_set.format(&instruction, bytes, NULL, g_string_truncate(text, 0));
        assert_string_not_equal(text->str, "(bad)");
    }
}

/* Whatever it skips must be as long as Zydis says, and hold no address outside the code. */
static size_t check_skipping(const uint8_t *bytes, size_t size)
{
    size_t skipped = 0;
    struct instruction step;
    for (size_t at = 0, stop = 0; at < size; at += step.length) {
        stop = at > stop || at == 0 ? x86_64_instruction_set.skip_local(bytes, size, at) : stop;
        bool is_valid = x86_64_instruction_set.decode(bytes + at, size - at, ADDRESS + at, &step);
        if (!is_valid) {
            at = stop;
            step.length = 1;
        }
        if (at >= stop)
            continue;
        skipped += step.length;
        assert_true(at + step.length <= stop);
        for (size_t i = 0; i < step.operand_count; i++)
            assert_true(!disasm_may_be_address(&step.operands[i]) ||
                        step.operands[i].value - ADDRESS < size);
    }
    return skipped;
}

UNIT_TEST(skips_most_of_libc_and_no_address_in_it_or_in_noise)
{
    Dl_info libc;
    assert_true(dladdr(gnu_get_libc_version(), &libc));
    AUTO(elf_image) file = elf_image_open(file_open_regular(libc.dli_fname), libc.dli_fname);
    if (file->arch->instruction_set == &x86_64_instruction_set) {
        const Elf_Data *text = elf_getdata(elf_section_named(file->elf, ".text", NULL), NULL);
        assert_true(check_skipping(text->d_buf, text->d_size) > text->d_size / 2);
    }
    uint32_t noise[1 << 16];
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(noise); i++)
        noise[i] = g_rand_int(chance);
    assert_true(check_skipping((const uint8_t *)noise, sizeof noise) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_intel_syntax),
        cmocka_unit_test(writes_names_for_numbers),
        cmocka_unit_test(finds_operands_in_the_bytes),
        cmocka_unit_test(tells_the_flow),
        cmocka_unit_test(tells_what_happens_to_the_flags),
        cmocka_unit_test(survives_any_bytes),
        cmocka_unit_test(skips_most_of_libc_and_no_address_in_it_or_in_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
