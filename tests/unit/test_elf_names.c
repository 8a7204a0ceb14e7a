/* Names in an ELF file, which is this program. */
#include "base/files/file.h"
#include "code/elf/names.h"
#include "code/elf/parts.h"
#include "unit.h"

/* Its first instructions call the lazy binder, and are no function's. */
UNIT_TEST(every_instruction_of_the_plt_has_a_name)
{
    AUTO(elf_image) image = elf_image_open(file_open_regular("/proc/self/exe"), "program");
    GElf_Shdr plt;
    assert_non_null(elf_section_named(image->elf, ".plt", &plt));
    assert_string_equal(elf_names_function(image, plt.sh_addr)->function.name, ".plt");
    for (uint64_t address = plt.sh_addr; address < plt.sh_addr + plt.sh_size; address++)
        assert_null(strstr(elf_names_function(image, address)->function.name, "+0x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_instruction_of_the_plt_has_a_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
