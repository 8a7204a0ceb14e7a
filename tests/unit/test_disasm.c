#include "unit.h"

#include "disasm/disasm.h"

#define CODE(text) \
    .set = &x86_64_instruction_set, .address = 0x100000, .bytes = (const uint8_t *)(text), \
    .size = sizeof(text) - 1

/* Each item as its label, a star for each loop around it, and its text. */
static char *describe(const struct disasm *disasm)
{
    GString *text = g_string_new(NULL);
    uint32_t offset = 0;
    for (size_t i = 0; i < disasm->items->len; i++) {
        const struct disasm_item *item = disasm_item(disasm, i);
        assert_int_equal(item->offset, offset);
        offset += item->size;
        g_string_append(text, i ? "; " : "");
        if (item->label) {
            disasm_append_label(item, text);
            g_string_append(text, ": ");
        }
        uint32_t loop =
            item->block == DISASM_NONE ? DISASM_NONE : disasm_block(disasm, item->block)->loop;
        for (size_t j = 0; loop != DISASM_NONE && j < disasm_loop(disasm, loop)->depth; j++)
            g_string_append_c(text, '*');
        disasm_append_text(disasm, item, NULL, text);
    }
    assert_int_equal(offset, disasm->size);
    return g_string_free(text, false);
}

static void expect(struct disasm_input input, const char *expected)
{
    AUTO(disasm) disasm = disasm_create(&input);
    g_autofree char *text = describe(disasm);
    assert_string_equal(text, expected);
}

UNIT_TEST(finds_nested_loops)
{
    expect((struct disasm_input){CODE("\x50\x51\xff\xc9\x75\xfc\xff\xc8\x75\xf7\xc3")},
           "push rax; .L1: *push rcx; .L2: **dec ecx; **jne .L2; *dec eax; *jne .L1; ret");
}

UNIT_TEST(a_slow_path_that_jumps_back_is_no_loop)
{
    expect((struct disasm_input){CODE("\x74\x01\xc3\x50\xeb\xfc")},
           "je .L2; .L1: ret; .L2: push rax; jmp .L1");
}

UNIT_TEST(a_handler_that_enters_a_loop_does_not_hide_it)
{
    expect((struct disasm_input){CODE("\x50\x51\x75\xfc\xc3\xeb\xfa")},
           ".L1: *push rax; .L2: *push rcx; *jne .L1; ret; jmp .L2");
}

UNIT_TEST(recovers_after_data)
{
    /* Read in sequence, the two bytes would swallow all that follows as one `mov`. */
    expect((struct disasm_input){CODE("\xeb\x02\x48\xb8\x50\x51\x52\x53\x5b\x5a\x59\x58\xc3")},
           "jmp .L1; .byte 0x48, 0xb8; .L1: push rax; push rcx; push rdx; push rbx; pop rbx; "
           "pop rdx; pop rcx; pop rax; ret");
    expect((struct disasm_input){CODE("\xc3\0\0\0\x55\x5d\xc3")},
           "ret; .byte 0x00, 0x00, 0x00; push rbp; pop rbp; ret");
    expect((struct disasm_input){CODE("\xff\xd0\x06\x07")}, "call rax; .byte 0x06, 0x07");
}

UNIT_TEST(takes_the_callers_word)
{
    expect((struct disasm_input){CODE("\x50\x51\xc3"), .data_count = 2,
                                 .data = (struct disasm_range[]){{0, 2}, {9, UINT32_MAX}}},
           ".byte 0x50, 0x51; ret");
    expect((struct disasm_input){CODE("\xc3\xb0\x50\xc3"), .start_count = 2,
                                 .starts = (uint32_t[]){UINT32_MAX, 2}},
           "ret; .byte 0xb0; push rax; ret");
}

UNIT_TEST(shows_constants_that_the_code_reads)
{
    expect((struct disasm_input){CODE("\x8b\x05\x01\0\0\0\xc3\x50\x50\x50\xc3")},
           "mov eax, dword ptr [rip+.L1]; ret; .L1: .long 0xc3505050");
}

UNIT_TEST(a_constant_may_lie_inside_an_instruction)
{
    expect(
        (struct disasm_input){CODE("\x48\x8b\x1d\x04\0\0\0\xff\xd0\x48\xbb\x01\0\0\0\0\0\0\0\xc3")},
        "mov rbx, qword ptr [rip+.L1+0x2]; call rax; .L1: mov rbx, 0x1; ret");
}

UNIT_TEST(finds_a_table_that_no_known_code_refers_to)
{
    expect((struct disasm_input){CODE("\x50\xc3\x01\0\x10\0\0\0\0\0\x01\0\x10\0\0\0\0\0")},
           "push rax; .L1: ret; .quad .L1; .quad .L1");
}

UNIT_TEST(follows_jump_tables)
{
    expect((struct disasm_input){CODE("\xff\x24\xc5\x0a\0\x10\0\xeb\xf7\xc3"
                                      "\x07\0\x10\0\0\0\0\0\x09\0\x10\0\0\0\0\0")},
           ".L1: *jmp qword ptr [rax*8+.L4]; .L2: *jmp .L1; .L3: ret; .L4: .quad .L2; .quad .L3");
    expect((struct disasm_input){CODE("\x48\x8d\x05\x04\0\0\0\xff\xe0\xc3\xc3"
                                      "\xfe\xff\xff\xff\xff\xff\xff\xff")},
           "lea rax, [rip+.L3]; jmp rax; .L1: ret; .L2: ret; .L3: .long .L1-.L3; .long .L2-.L3");
}

UNIT_TEST(keeps_an_instruction_whole_when_a_jump_skips_its_prefix)
{
    expect((struct disasm_input){CODE("\x74\x01\xf0\xff\x00\xc3")},
           "je .L1+0x1; .L1: lock inc dword ptr [rax]; ret");
}

UNIT_TEST(covers_any_bytes)
{
    static const uint8_t likely[] = {0, 0, 0xff, 0x74, 0xeb, 0xf0, 0x05, 0x8d, 0xe0, 0x10};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t round = 0; round < 2000; round++) {
        uint32_t size = round % 300;
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = g_rand_boolean(random) ? g_rand_int(random)
                                              : likely[g_rand_int(random) % sizeof likely];
        uint64_t address = round % 2 ? 0x100000 : UINT64_MAX - 100;
        struct disasm_input input = {
            .set = &x86_64_instruction_set, .bytes = bytes, .size = size, .address = address};
        AUTO(disasm) disasm = disasm_create(&input);
        g_free(describe(disasm));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_nested_loops),
        cmocka_unit_test(a_slow_path_that_jumps_back_is_no_loop),
        cmocka_unit_test(a_handler_that_enters_a_loop_does_not_hide_it),
        cmocka_unit_test(recovers_after_data),
        cmocka_unit_test(takes_the_callers_word),
        cmocka_unit_test(shows_constants_that_the_code_reads),
        cmocka_unit_test(a_constant_may_lie_inside_an_instruction),
        cmocka_unit_test(finds_a_table_that_no_known_code_refers_to),
        cmocka_unit_test(follows_jump_tables),
        cmocka_unit_test(keeps_an_instruction_whole_when_a_jump_skips_its_prefix),
        cmocka_unit_test(covers_any_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
