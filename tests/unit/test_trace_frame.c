/* Frames that are found by following instructions, at every instruction of some awkward ones. */
#include <string.h>

#include "arch/aarch64/encoding.h"
#include "arch/x86_64/x86_64.h"
#include "unit.h"

struct bytes {
    const char *start;
    size_t size;
};

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

static size_t read_bytes(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct bytes *bytes = context;
    if (address >= bytes->size)
        return 0;
    size = size < bytes->size - address ? size : bytes->size - address;
    memcpy(buffer, bytes->start + address, size);
    return size;
}

static struct frame_rule trace(struct bytes code, uint64_t pc)
{
    struct frame_rule rule;
    x86_64_arch.trace_frame(&(struct trace_request){{read_bytes, &code}, pc, false}, &rule);
    return rule;
}

/* The caller's rsp and the return address are this far above rsp. */
static void expect_frame(struct bytes code, uint64_t pc, int caller, int return_address)
{
    struct frame_rule rule = trace(code, pc);
    assert_int_equal(rule.type, RULE_OFFSETS);
    assert_int_equal(rule.cfa_register, X86_64_RSP);
    assert_int_equal(rule.cfa_offset, caller);
    assert_int_equal(rule.return_register, NO_REGISTER);
    assert_int_equal(rule.cfa_offset + rule.return_offset, return_address);
}

UNIT_TEST(prologue_loop_and_epilogue)
{
    struct bytes code = BYTES("\x53"             /*  0 push rbx */
                              "\x48\x83\xec\x20" /*  1 sub rsp, 32 */
                              "\xff\xd0"         /*  5 call rax */
                              "\x75\xfc"         /*  7 jnz 5 */
                              "\x48\x83\xc4\x20" /*  9 add rsp, 32 */
                              "\x5b"             /* 13 pop rbx */
                              "\xc3");           /* 14 ret */
    static const int sizes[][2] = {{0, 8}, {1, 16}, {5, 48}, {7, 48}, {9, 48}, {13, 16}, {14, 8}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        expect_frame(code, sizes[i][0], sizes[i][1], sizes[i][1] - 8);
    assert_true(trace(code, 0).preserved & 1 << X86_64_RBX);
    assert_int_equal(trace(code, 5).saved_register[0], X86_64_RBX);
    assert_int_equal(trace(code, 5).saved_offset[0], -16);
}

/* As PCRE2's do. */
UNIT_TEST(subroutine_in_its_callers_frame)
{
    struct bytes code = BYTES("\x8f\x44\x24\x10" /* 0 pop [rsp+16] */
                              "\x90"             /* 4 nop */
                              "\xff\x74\x24\x10" /* 5 push [rsp+16] */
                              "\xc3");           /* 9 ret */
    expect_frame(code, 0, 8, 0);
    expect_frame(code, 4, 0, 16);
    expect_frame(code, 5, 0, 16);
    expect_frame(code, 9, 8, 0);
}

UNIT_TEST(register_that_is_saved_by_a_move)
{
    struct bytes code = BYTES("\x48\x89\x5c\x24\xf8" /*  0 mov [rsp-8], rbx */
                              "\x31\xdb"             /*  5 xor ebx, ebx */
                              "\x48\x8b\x5c\x24\xf8" /*  7 mov rbx, [rsp-8] */
                              "\xc3");               /* 12 ret */
    assert_true(trace(code, 0).preserved & 1 << X86_64_RBX);
    assert_false(trace(code, 5).preserved & 1 << X86_64_RBX);
}

UNIT_TEST(no_way_out_is_no_rule)
{
    assert_int_equal(trace(BYTES("\xeb\xfe"), 0).type, RULE_NONE);
    assert_int_equal(trace(BYTES("\x48\x29\xc4\xc3"), 0).type, RULE_NONE); /* sub rsp, rax; ret */
    assert_int_equal(trace(BYTES("\x90\x06"), 0).type, RULE_NONE);
}

UNIT_TEST(a64_register_that_is_written_from_a_vector)
{
    /* fmov x19, d0; fmov x19, v0.d[1]; fcvtzs w19, s0; fcvtzu x19, d0, #4; umov; smov */
    const uint32_t out[] = {0x9e660013, 0x9eae0013, 0x1e380013, 0x9e59f013, 0x0e013c13, 0x4e012c13};
    /* fmov d19, x0; scvtf d19, x0; ucvtf s19, w0, #4; fadd d19, d0, d0; dup v19.16b, w0 */
    const uint32_t in[] = {0x9e670013, 0x9e620013, 0x1e03f013, 0x1e602813, 0x4e010c13};
    for (size_t i = 0; i < sizeof out / sizeof *out; i++)
        assert_int_equal(a64_written_registers(out[i]), 1 << 19);
    for (size_t i = 0; i < sizeof in / sizeof *in; i++)
        assert_int_equal(a64_written_registers(in[i]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prologue_loop_and_epilogue),
        cmocka_unit_test(subroutine_in_its_callers_frame),
        cmocka_unit_test(register_that_is_saved_by_a_move),
        cmocka_unit_test(no_way_out_is_no_rule),
        cmocka_unit_test(a64_register_that_is_written_from_a_vector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
