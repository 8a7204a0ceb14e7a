#include "runtime/node/code/wasm.h"

#include "base/containers/each.h"
#include "base/time_share.h"
#include "runtime/node/code/wasm_names.h"

enum {
    WASM_SCRIPT = 3,
    FOREIGN_ADDRESS = 8,
    MANAGED_POINTER = 24, /* at a std::shared_ptr of the NativeModule */
    MODULE_WORDS = 128,   /* among which are those that we look for */
    CODE_INSTRUCTIONS = 8,

    TURBOFAN_TIER = 2,
    MOST_FUNCTIONS = 1 << 21,
    SEARCH_PARTS = 50,
    FEW_LATEST = 16,
};

/* A module has its code in a std::map by address, and the latest in a std::vector after that. */
enum {
    NODE_LEFT = 16,
    NODE_RIGHT = 24,
    NODE_KEY = 32,
    NODE_VALUE = 40,
    TREE_DEPTH = 64,
    ROOT_TO_VECTOR = 32,
};

struct module {
    uint64_t id, address; /* its script's, and its NativeModule's */
    uint64_t root;        /* where the map keeps that */
    uint64_t binary;      /* a pointer and a size */
    GHashTable *names;    /* NULL until needed */
};

struct v8_wasm {
    struct v8_heap *heap;
    GArray *modules;
    uint32_t epoch; /* in which they were listed */
    struct time_share searches;
};

static void clear_module(void *module)
{
    g_clear_pointer(&((struct module *)module)->names, g_hash_table_unref);
}

static GArray *create_modules(void)
{
    GArray *modules = g_array_new(false, false, sizeof(struct module));
    g_array_set_clear_func(modules, clear_module);
    return modules;
}

struct v8_wasm *v8_wasm_create(struct v8_heap *heap)
{
    struct v8_wasm *wasm = g_new(struct v8_wasm, 1);
    *wasm = (struct v8_wasm){heap, .modules = create_modules()};
    return wasm;
}

void v8_wasm_destroy(struct v8_wasm *wasm)
{
    g_array_unref(wasm->modules);
    g_free(wasm);
}

static bool is_root(const struct v8 *v8, const struct module *module, uint64_t slot)
{
    uint64_t node = v8_word(v8, slot), header = slot - V8_WORD;
    if (!node)
        return v8_word(v8, header + NODE_LEFT) == header &&
               v8_word(v8, header + NODE_RIGHT) == header;
    uint64_t code = v8_word(v8, node + NODE_VALUE);
    return v8_word(v8, code) == module->address &&
           v8_word(v8, code + CODE_INSTRUCTIONS) == v8_word(v8, node + NODE_KEY);
}

static bool find_fields(const struct v8 *v8, struct module *module)
{
    const uint64_t magic_and_version = 0x16d736100;
    for (uint64_t slot = module->address;
         !module->root && slot < module->address + MODULE_WORDS * V8_WORD; slot += V8_WORD) {
        if (module->binary)
            module->root = is_root(v8, module, slot) ? slot : 0;
        else if (v8_word(v8, v8_word(v8, v8_word(v8, slot))) == magic_and_version)
            module->binary = v8_word(v8, slot);
    }
    return module->root != 0;
}

static struct module *module_with_id(const struct v8_wasm *wasm, uint64_t id)
{
    FOR_EACH_IN (wasm->modules, struct module, module)
        if (module->id == id)
            return module;
    return NULL;
}

static void add_module(const struct v8_wasm *wasm, GArray *modules, uint64_t script)
{
    const struct v8 *v8 = wasm->heap->v8;
    uint64_t managed = v8_field(v8, v8_field(v8, script, V8_SCRIPT_WASM_MODULE), FOREIGN_ADDRESS);
    struct module module = {v8_field(v8, script, V8_SCRIPT_ID),
                            .address = v8_word(v8, v8_word(v8, managed + MANAGED_POINTER))};
    struct module *known = module_with_id(wasm, module.id);
    if (known) {
        g_array_append_vals(modules, known, 1);
        known->names = NULL;
    } else if (module.address && find_fields(v8, &module)) {
        g_array_append_val(modules, module);
    }
}

static void list_modules(struct v8_wasm *wasm)
{
    const struct v8 *v8 = wasm->heap->v8;
    GArray *modules = create_modules();
    g_autoptr(GArray) scripts = v8_heap_scripts(wasm->heap);
    FOR_EACH_IN (scripts, uint64_t, script)
        if (v8_smi(v8_field(v8, *script, V8_SCRIPT_TYPE)) == WASM_SCRIPT)
            add_module(wasm, modules, *script);
    g_array_unref(wasm->modules);
    wasm->modules = modules;
    wasm->epoch = wasm->heap->epoch;
}

static bool read_code(const struct v8 *v8, const struct module *module, uint64_t code,
                      struct v8_piece *piece)
{
    const struct v8_wasm_fields *fields = &v8->layout->release.wasm;
    if (v8_word(v8, code) != module->address)
        return false;
    uint32_t index = v8_word(v8, code + fields->index);
    unsigned tier = v8_word(v8, code + fields->flags) >> fields->tier_shift & 3;
    *piece = (struct v8_piece){
        .kind = !tier || index > MOST_FUNCTIONS ? V8_PIECE_STUB
                : tier == TURBOFAN_TIER         ? V8_PIECE_WASM_TURBOFAN
                                                : V8_PIECE_WASM_LIFTOFF,
        .start = v8_word(v8, code + CODE_INSTRUCTIONS),
        .size = (uint32_t)v8_word(v8, code + fields->size),
        .function_id = module->id | index,
    };
    return piece->size > 0 && piece->size <= CODE_MAX_BYTES;
}

/* The code with the highest address up to `address`, or 0. */
static uint64_t search_tree(const struct v8 *v8, const struct module *module, uint64_t address)
{
    uint64_t best = 0, node = v8_word(v8, module->root);
    for (int depth = 0; node && depth < TREE_DEPTH; depth++) {
        bool is_below = v8_word(v8, node + NODE_KEY) <= address;
        best = is_below ? node : best;
        node = v8_word(v8, node + (is_below ? NODE_RIGHT : NODE_LEFT));
    }
    return best ? v8_word(v8, best + NODE_VALUE) : 0;
}

/* As an array of uint64_t. */
static GArray *list_latest(const struct v8 *v8, const struct module *module)
{
    uint64_t start = v8_word(v8, module->root + ROOT_TO_VECTOR);
    uint64_t count = (v8_word(v8, module->root + ROOT_TO_VECTOR + V8_WORD) - start) / V8_WORD;
    g_autoptr(GBytes) bytes = count <= MOST_FUNCTIONS ? v8_copy(v8, start, count * V8_WORD) : NULL;
    return g_array_append_vals(g_array_new(false, false, sizeof(uint64_t)),
                               bytes ? g_bytes_get_data(bytes, NULL) : NULL, bytes ? count : 0);
}

static bool read_if_around(const struct v8 *v8, const struct module *module, uint64_t code,
                           struct v8_piece *piece, uint64_t address)
{
    return read_code(v8, module, code, piece) && address - piece->start < piece->size;
}

static bool find_in_modules(const struct v8_wasm *wasm, struct v8_piece *piece, uint64_t address,
                            size_t most_latest)
{
    const struct v8 *v8 = wasm->heap->v8;
    FOR_EACH_IN (wasm->modules, struct module, module) {
        if (read_if_around(v8, module, search_tree(v8, module, address), piece, address))
            return true;
        g_autoptr(GArray) latest = list_latest(v8, module);
        for (size_t i = latest->len; i-- > 0 && latest->len - i <= most_latest;)
            if (read_if_around(v8, module, g_array_index(latest, uint64_t, i), piece, address))
                return true;
    }
    return false;
}

/* Code that is in no module, such as another JIT's, must not use up the time of code that is. */
bool v8_wasm_read_around(struct v8_wasm *wasm, struct v8_piece *piece, uint64_t address)
{
    if (!wasm->heap->v8->layout->release.wasm.size)
        return false;
    if (wasm->epoch != wasm->heap->epoch)
        list_modules(wasm);
    if (find_in_modules(wasm, piece, address, FEW_LATEST))
        return true;
    if (!time_share_begin(&wasm->searches, SECOND))
        return false;
    list_modules(wasm);
    bool is_found = find_in_modules(wasm, piece, address, SIZE_MAX);
    time_share_end(&wasm->searches, is_found ? 1 : SEARCH_PARTS);

    return is_found;
}

void v8_wasm_list(struct v8_wasm *wasm, GArray *pieces)
{
    const struct v8 *v8 = wasm->heap->v8;
    if (v8->layout->release.wasm.size)
        list_modules(wasm);
    struct v8_piece piece;
    FOR_EACH_IN (wasm->modules, struct module, module) {
        for (uint64_t below = UINT64_MAX;
             pieces->len < MOST_FUNCTIONS &&
             read_code(v8, module, search_tree(v8, module, below), &piece) &&
             piece.start - 1 < below;
             below = piece.start - 1)
            g_array_append_val(pieces, piece);
        g_autoptr(GArray) latest = list_latest(v8, module);
        FOR_EACH_IN (latest, uint64_t, code)
            if (read_code(v8, module, *code, &piece))
                g_array_append_val(pieces, piece);
    }
}

char *v8_wasm_name(struct v8_wasm *wasm, const struct v8_piece *piece)
{
    const struct v8 *v8 = wasm->heap->v8;
    uint32_t index = piece->function_id;
    struct module *module = module_with_id(wasm, piece->function_id - index);
    if (module && !module->names)
        module->names =
            wasm_names_read(v8, v8_word(v8, module->binary), v8_word(v8, module->binary + V8_WORD));
    const char *name = module ? g_hash_table_lookup(module->names, GUINT_TO_POINTER(index)) : NULL;
    return name ? g_strdup(name) : g_strdup_printf("wasm-function[%u]", index);
}
