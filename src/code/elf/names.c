#include "code/elf/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/containers/each.h"
#include "base/containers/range_map.h"
#include "code/debug/debug_copy.h"
#include "code/debug/debug_file.h"
#include "code/debug/debug_info.h"
#include "code/elf/frames.h"
#include "code/elf/label_extent.h"
#include "code/elf/linkage.h"
#include "code/go/names.h"
#include "code/signature.h"
#include "code/symbols.h"

/* Code with neither symbol nor unwind entry is named by blocks of this size. */
enum {
    ANONYMOUS_BLOCK = 4096
};

struct elf_names {
    Dwfl *session;
    Elf *elf;
    GArray *symbols;
    bool has_local_symbols;
    GStringChunk *made_names;
    GArray *unwind_extents; /* NULL until needed */
    struct debug_info *debug_info;
    struct go_table *go; /* may be NULL */
    struct range_map *functions;
};

static void add_symbols(Dwfl_Module *module, bool is_vdso, GArray *symbols)
{
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || *name == '$' || section == SHN_UNDEF || section == SHN_ABS)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE && type != STT_OBJECT)
            continue;
        /* The vDSO's weak aliases would read like the C library's functions that call them. */
        if (is_vdso && GELF_ST_BIND(symbol.st_info) == STB_WEAK)
            continue;
        struct symbol entry = {address, symbol.st_size, name,
                               .binding = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                               .is_data = type == STT_OBJECT};
        g_array_append_val(symbols, entry);
    }
}

/* Labels inside a function would hide it from the search. */
static void drop_inner_labels(GArray *symbols)
{
    struct symbol *all = (struct symbol *)symbols->data;
    size_t kept = 0;
    for (size_t i = 0; i < symbols->len; i++)
        if (kept == 0 || all[i].size ||
            all[i].address - all[kept - 1].address >= all[kept - 1].size)
            all[kept++] = all[i];
    g_array_set_size(symbols, kept);
}

static struct elf_names *names_of(struct elf_image *image)
{
    if (image->names)
        return image->names;
    struct elf_names *names = image->names = g_new0(struct elf_names, 1);
    names->session = dwfl_begin(&debug_file_callbacks);
    names->symbols = g_array_new(false, false, sizeof(struct symbol));
    names->made_names = g_string_chunk_new(4096);
    names->functions = range_map_create(image_retain, image_release);

    int fd = debug_copy_if_zstd(image->fd);
    fd = fd < 0 ? fcntl(image->fd, F_DUPFD_CLOEXEC, 0) : fd;
    Dwfl_Module *module =
        fd < 0 ? NULL
               : dwfl_report_elf(names->session, image->path, image->lookup_path, fd, 0, true);
    dwfl_report_end(names->session, NULL, NULL);
    if (!module) {
        close(fd);
        return names;
    }
    debug_file_bind(module, image);
    names->elf = dwfl_module_getelf(module, &(Dwarf_Addr){0});
    add_symbols(module, g_str_equal(image->path, "[vdso]"), names->symbols);
    FOR_EACH_IN (names->symbols, struct symbol, symbol)
        names->has_local_symbols |= symbol->binding && !symbol->is_data;
    names->go = go_table_open(names->elf);
    if (names->go && !names->has_local_symbols)
        go_names_add_symbols(names->go, names->symbols);
    elf_linkage_add_symbols(names->elf, image->arch, names->symbols, names->made_names);
    symbols_sort(names->symbols);
    drop_inner_labels(names->symbols);
    names->debug_info = debug_info_create(module);
    return names;
}

void elf_names_destroy(struct elf_names *names)
{
    if (!names)
        return;
    range_map_destroy(names->functions);
    debug_info_destroy(names->debug_info);
    go_table_destroy(names->go);
    g_clear_pointer(&names->unwind_extents, g_array_unref);
    g_array_unref(names->symbols);
    g_string_chunk_free(names->made_names);
    dwfl_end(names->session);
    g_free(names);
}

/* Returns the function's symbol, or NULL if it has none. */
static const struct symbol *find_function(struct elf_image *image, uint64_t address,
                                          struct extent *extent)
{
    struct elf_names *names = names_of(image);
    const struct symbol *above, *symbol = symbols_around(names->symbols, address, &above);
    if (symbol && address - symbol->address < symbol->size) {
        *extent = (struct extent){symbol->address, symbol->address + symbol->size};
        return symbol;
    }
    if (!names->unwind_extents)
        names->unwind_extents = elf_unwind_extents(names->elf);
    bool has_entry = elf_find_extent(names->unwind_extents, address, extent);
    bool is_label = symbol && !symbol->size && !symbol->is_data && symbol->address >= extent->start;
    if (symbol)
        extent->start = MAX(extent->start, symbol->address + symbol->size);
    if (above)
        extent->end = MIN(extent->end, above->address);
    if (is_label && !has_entry) {
        uint64_t end = label_find_end(image, *extent, names->has_local_symbols);
        is_label = address < end;
        *(is_label ? &extent->end : &extent->start) = end;
    }
    if (!is_label && !has_entry) {
        uint64_t block = address - address % ANONYMOUS_BLOCK;
        *extent =
            (struct extent){MAX(extent->start, block), MIN(extent->end, block + ANONYMOUS_BLOCK)};
    }
    return is_label ? symbol : NULL;
}

/* Returns the name to show, and the mangled one if that differs. */
static char *display_name(const struct symbol *symbol, char **linkage_name)
{
    const char *suffix = strchrnul(symbol->name, '@');
    g_autofree char *plain = g_strndup(symbol->name, suffix - symbol->name);
    g_autofree char *demangled = symbol_demangle(plain);
    bool is_version = !g_str_equal(suffix, "@plt") && !g_str_equal(suffix, "@got");
    char *name = g_strconcat(demangled ? demangled : plain, is_version ? "" : suffix, NULL);
    if (demangled && is_version && linkage_name)
        *linkage_name = g_steal_pointer(&plain);
    return name;
}

static struct code *make_function(struct elf_image *image, const struct symbol *symbol,
                                  struct extent extent)
{
    g_autofree char *linkage_name = NULL;
    g_autofree char *file_name = g_path_get_basename(image->path);
    g_autofree char *name = symbol ? display_name(symbol, &linkage_name)
                                   : g_strdup_printf("%s+0x%" PRIx64, file_name, extent.start);

    struct code *code = code_create(CODE_NATIVE, extent.start, extent.end - extent.start);
    code_set_function(code, (struct function_name){.name = name, .linkage_name = linkage_name});
    debug_info_describe(names_of(image)->debug_info, code);
    if (!code->sources)
        go_names_describe(names_of(image)->go, code);
    return code;
}

struct code *elf_names_range(struct elf_image *image, uint64_t start, uint64_t end)
{
    const struct symbol *above, *symbol = symbols_around(names_of(image)->symbols, start, &above);
    bool is_named = symbol && (symbol->address == start || start - symbol->address < symbol->size);
    return make_function(image, is_named ? symbol : NULL, (struct extent){start, end});
}

struct code *elf_names_function(struct elf_image *image, uint64_t address)
{
    struct elf_names *names = names_of(image);
    const struct range *known = range_map_find(names->functions, address);
    if (known)
        return known->value;

    struct extent extent;
    const struct symbol *symbol = find_function(image, address, &extent);
    if (extent.end <= address || address - extent.start > UINT32_MAX)
        extent = (struct extent){address, address + 1};
    AUTO(code) code = make_function(image, symbol, extent);
    range_map_insert(names->functions, extent.start, extent.end, code);
    return extent.start < extent.end ? code : elf_names_function(image, address - 1);
}

char *elf_names_describe(struct elf_image *image, uint64_t address)
{
    const struct symbol *above, *symbol = symbols_around(names_of(image)->symbols, address, &above);
    uint64_t offset = symbol ? address - symbol->address : 0;
    if (!symbol || (offset > 0 && offset >= symbol->size))
        return NULL;
    g_autofree char *name = display_name(symbol, NULL);
    return offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_steal_pointer(&name);
}

GArray *elf_names_search(struct elf_image *image, const char *pattern)
{
    const GArray *symbols = names_of(image)->symbols;
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
        g_autofree char *linkage_name = NULL;
        g_autofree char *name = symbol->is_data ? NULL : display_name(symbol, &linkage_name);
        if (name &&
            (g_str_equal(pattern, symbol->name) || signature_matches(pattern, name, linkage_name)))
            g_array_append_val(addresses, symbol->address);
    }
    return addresses;
}
