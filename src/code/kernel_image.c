#include "code/kernel_image.h"

#include <string.h>

#include "code/symbols.h"

enum {
    LARGEST_FUNCTION = 1 << 20,
    LAST_FUNCTION_SIZE = 4096, /* taken for one that no other follows */
};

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

struct image *kernel_image_from_symbols(const char *text)
{
    struct image *image = kernel_image_create();
    ((struct kernel_image *)image)->text = g_strdup(text);
    return image;
}

/* What follows a symbol's name on its line: "[bpf]", a module, or "" for the kernel itself. */
static const char *owner_of(const struct symbol *symbol)
{
    return symbol->binding ? symbol->name + strlen(symbol->name) + 1 : "";
}

/*
 * The list has no sizes, and leaves out some code, such as seccomp's filters and what is loaded
 * later. A symbol reaches the next only within the kernel's text or one module.
 */
static uint64_t reach_of(const struct symbol *symbol, const struct symbol *next)
{
    if (g_str_equal(symbol->name, "_etext") || g_str_equal(symbol->name, "_einittext"))
        return 0;
    bool is_last = !next || !g_str_equal(owner_of(symbol), owner_of(next)) ||
                   g_str_equal(owner_of(symbol), "[bpf]");
    return MIN(next ? next->address - symbol->address : UINT64_MAX,
               is_last ? LAST_FUNCTION_SIZE : LARGEST_FUNCTION);
}

static void read_symbols(struct kernel_image *kernel)
{
    kernel->symbols = g_array_new(false, false, sizeof(struct symbol));
    if (!kernel->text)
        g_file_get_contents("/proc/kallsyms", &kernel->text, NULL, NULL);
    for (char *rest = kernel->text, *line; (line = strsep(&rest, "\n"));) {
        char *type;
        struct symbol symbol = {.address = g_ascii_strtoull(line, &type, 16)};
        if (!symbol.address || strlen(type) < 4 || !strchr("tTwW", type[1]))
            continue;
        char *owner = type + 3;
        symbol.name = strsep(&owner, "\t");
        symbol.binding = owner != NULL;
        g_array_append_val(kernel->symbols, symbol);
    }
    symbols_sort(kernel->symbols);
}

struct code *kernel_image_function(struct image *image, uint64_t address)
{
    struct kernel_image *kernel = (struct kernel_image *)image;
    if (!kernel->symbols)
        read_symbols(kernel);
    const struct symbol *above, *symbol = symbols_around(kernel->symbols, address, &above);
    uint64_t end = symbol ? symbol->address + reach_of(symbol, above) : 0;
    bool is_named = address < end;
    uint64_t start = is_named ? symbol->address : MAX(end, address - address % LARGEST_FUNCTION);

    struct code *code = g_hash_table_lookup(kernel->functions, GSIZE_TO_POINTER(start));
    if (!code) {
        uint64_t room = above ? MIN(above->address - start, LARGEST_FUNCTION) : LARGEST_FUNCTION;
        code = code_create(CODE_KERNEL, start, is_named ? end - start : room);
        code->module = "[kernel]";
        code->is_complete = true;
        code_set_function(code,
                          (struct function_name){.name = is_named ? symbol->name : "[kernel]"});
        g_hash_table_insert(kernel->functions, GSIZE_TO_POINTER(start), code);
    }
    return code;
}
