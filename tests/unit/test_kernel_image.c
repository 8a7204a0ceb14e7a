#include "code/kernel_image.h"
#include "unit.h"

static const char kallsyms[] = "ffffffff81000000 T first\n"
                               "ffffffff81008000 T last\n"
                               "ffffffff81008100 T _etext\n"
                               "ffffffffc0000000 t long_one\t[disk]\n"
                               "ffffffffc0004000 t disk_exit\t[disk]\n"
                               "ffffffffc0020000 t bpf_prog_a\t[bpf]\n"
                               "ffffffffc0030000 t bpf_prog_b\t[bpf]\n";

UNIT_TEST(code_that_the_kernel_does_not_list_takes_no_name_from_its_neighbour)
{
    const struct {
        uint64_t address;
        const char *name;
    } cases[] = {
        {0xffffffff81007fff, "first"},      {0xffffffff81008200, "[kernel]"},
        {0xffffffffc0003000, "long_one"},   {0xffffffffc0010000, "[kernel]"},
        {0xffffffffc0004010, "disk_exit"},  {0xffffffffc0020010, "bpf_prog_a"},
        {0xffffffffc0028000, "[kernel]"},   {0xffffffffc0038000, "[kernel]"},
        {0xffffffffc0030010, "bpf_prog_b"}, {0xffffffff80000000, "[kernel]"},
    };
    struct image *kernel = kernel_image_from_symbols(kallsyms);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct code *code = kernel_image_function(kernel, cases[i].address);
        assert_string_equal(code->function.name, cases[i].name);
        assert_true(cases[i].address - code->address < code->size);
    }
    image_release(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_that_the_kernel_does_not_list_takes_no_name_from_its_neighbour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
