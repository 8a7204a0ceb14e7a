#include "runtime/ruby/layout.h"

/* clang-format off */
static const struct ruby_layout rows[] = {
    {{.major = 3, .minor = 1}, 64, 120, true,  RUBY_LENGTH_IN_FLAGS},
    {{.major = 3, .minor = 2}, 64, 112, false, RUBY_LENGTH_IN_OBJECT},
    {{.major = 3, .minor = 3}, 56, 112, false, RUBY_LENGTH_IN_OBJECT},
    {{.major = 3, .minor = 4}, 56, 112, false, RUBY_LENGTH_IN_OBJECT},
    {{.major = 4, .minor = 0}, 56, 112, false, RUBY_LENGTH_IN_OBJECT},
};
/* clang-format on */

struct ruby_layout *ruby_layout_read(struct elf_image *file)
{
    uint64_t address;
    uint32_t version[2];
    if (!elf_image_find_symbol(file, "ruby_api_version", false, &address) ||
        elf_image_read(file, address, version, sizeof version) != sizeof version)
        return NULL;
    struct ruby_layout layout = {.base = {.major = version[0], .minor = version[1]}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (rows[i].base.major == version[0] && rows[i].base.minor == version[1])
            layout = rows[i];
    layout.base.is_known =
        interpreter_find_entry(&layout.base, file, "rb_vm_exec") && layout.frame_size;
    return g_memdup2(&layout, sizeof layout);
}
