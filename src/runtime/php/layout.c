#include "runtime/php/layout.h"

/* clang-format off */
static const struct php_layout rows[] = {
    {{.major = 8, .minor = 0}, 0, 488, 68,  72, 144, 152},
    {{.major = 8, .minor = 1}, 0, 488, 68,  72, 144, 152},
    {{.major = 8, .minor = 2}, 0, 488, 80,  88, 152, 160},
    {{.major = 8, .minor = 3}, 0, 488, 76,  80, 144, 152},
    {{.major = 8, .minor = 4}, 0, 488, 96, 104, 168, 176},
    {{.major = 8, .minor = 5}, 0, 512, 96, 104, 168, 176},
};
/* clang-format on */

/* No symbol has it, but every build has the header that it sends to browsers. */
static void read_version(struct elf_image *file, struct interpreter_layout *layout)
{
    static const char header[] = "X-Powered-By: PHP/";
    const size_t digits = strlen("8.2");
    Elf_Data *data = elf_getdata(elf_section_named(file->elf, ".rodata", NULL), NULL);
    const char *found = data && data->d_buf && data->d_size > digits
                            ? memmem(data->d_buf, data->d_size - digits, header, strlen(header))
                            : NULL;
    if (found) {
        layout->major = found[strlen(header)] - '0';
        layout->minor = found[strlen(header) + 2] - '0';
    }
}

struct php_layout *php_layout_read(struct elf_image *file)
{
    struct php_layout layout = {0};
    if (!elf_image_find_symbol(file, "get_zend_version", false, &(uint64_t){0}))
        return NULL;
    read_version(file, &layout.base);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (rows[i].base.major == layout.base.major && rows[i].base.minor == layout.base.minor)
            layout = rows[i];
    layout.base.is_known = interpreter_find_entry(&layout.base, file, "execute_ex") &&
                           layout.innermost_frame &&
                           elf_image_find_symbol(file, "executor_globals", false, &layout.globals);
    return g_memdup2(&layout, sizeof layout);
}
