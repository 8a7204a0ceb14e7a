/* A stripped Go program: its functions, lines, inlined calls and frame sizes. */
#include "base/files/file.h"
#include "code/elf/image.h"
#include "code/go/names.h"
#include "code/go/rule.h"
#include "support.h"

enum {
    STRIDE = 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(elf_image) image = elf_image_open(file_open_regular(fuzz_file(data, size)), "input");
    AUTO(go_table) table = image ? go_table_open(image->elf) : NULL;
    struct go_function function;
    for (size_t i = size % STRIDE; table && i < go_table_count(table); i += STRIDE) {
        if (!go_table_function(table, i, &function))
            continue;
        struct extent extent = function.extent;
        AUTO(code) code = code_create(CODE_NATIVE, extent.start, extent.end - extent.start);
        g_free(g_strdup(function.name));
        go_names_describe(table, code);
        go_rule_find(table, image->arch, extent.end - 1, &(struct frame_rule){0});
    }
    return 0;
}
