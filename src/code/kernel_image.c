#include "code/kernel_image.h"

#include <string.h>

#include "code/symbols.h"

struct kernel_image {
    struct image image;
    char *text;            /* of /proc/kallsyms, which the symbols point into */
    GArray *symbols;       /* NULL until needed */
    GHashTable *functions; /* by address */
};

static void destroy(struct image *image)
{
    struct kernel_image *kernel = (struct kernel_image *)image;
    g_hash_table_unref(kernel->functions);
    g_clear_pointer(&kernel->symbols, g_array_unref);
    g_free(kernel->text);
    g_free(kernel);
}

struct image *kernel_image_create(void)
{
    struct kernel_image *kernel = g_new0(struct kernel_image, 1);
    image_init(&kernel->image, IMAGE_KERNEL, destroy);
    kernel->functions = g_hash_table_new_full(NULL, NULL, NULL, image_release);
    return &kernel->image;
}

static void read_symbols(struct kernel_image *kernel)
{
    kernel->symbols = g_array_new(false, false, sizeof(struct symbol));
    g_file_get_contents("/proc/kallsyms", &kernel->text, NULL, NULL);
    for (char *rest = kernel->text, *line; (line = strsep(&rest, "\n"));) {
        char *type;
        struct symbol symbol = {.address = g_ascii_strtoull(line, &type, 16)};
        if (!symbol.address || strlen(type) < 4 || !strchr("tTwW", type[1]))
            continue;
        symbol.name = type + 3;
        *strchrnul(type + 3, '\t') = '\0';
        g_array_append_val(kernel->symbols, symbol);
    }
    symbols_sort(kernel->symbols);
}

struct code *kernel_image_function(struct image *image, uint64_t address)
{
    const uint64_t largest_function = 1 << 20;
    struct kernel_image *kernel = (struct kernel_image *)image;
    if (!kernel->symbols)
        read_symbols(kernel);
    const struct symbol *above, *symbol = symbols_around(kernel->symbols, address, &above);
    bool is_named = symbol && address - symbol->address < largest_function;
    uint64_t start = is_named ? symbol->address : address - address % largest_function;

    struct code *code = g_hash_table_lookup(kernel->functions, GSIZE_TO_POINTER(start));
    if (!code) {
        uint64_t size = above ? MIN(above->address - start, largest_function) : largest_function;
        code = code_create(CODE_KERNEL, start, size);
        code->module = "[kernel]";
        code->is_complete = true;
        code_set_function(code,
                          (struct function_name){.name = is_named ? symbol->name : "[kernel]"});
        g_hash_table_insert(kernel->functions, GSIZE_TO_POINTER(start), code);
    }
    return code;
}
