#include "runtime/node/code/builtins.h"

#include "base/containers/each.h"
#include "base/containers/search.h"
#include "code/elf/label_extent.h"
#include "runtime/node/heap/statics.h"

#define FIRST_NAME "DeoptimizationEntry_Eager"
#define FIRST_HANDLER "WideHandler"
#define INTERPRETER_ENTRY "InterpreterEntryTrampoline"

enum {
    FEWEST = 1000,
    ALIGNMENT = 32,
    LARGEST_SPAN = 8 << 20,
    LARGEST_LAST = 16 << 10,
    SIGNATURE_SIZE = 64,
    MOST_ROW_WORDS = 4, /* in V8's table of names */
};

struct builtin {
    uint32_t offset, size;
    const char *name;  /* the engine's */
    bool is_handler;   /* of a bytecode */
    struct code *code; /* NULL until it is needed */
};

struct v8_builtins {
    const struct v8 *v8;
    GArray *all;    /* ascending */
    uint64_t start; /* of the original, in the file */
    GBytes *bytes;
    uint32_t first_offset; /* of the first in an isolate's table */
};

static const char cover_module[] = "V8's builtins";

/* An isolate has the address of each, in order. The first few are in an earlier table too. */
static GArray *read_entries(const struct v8_heap *heap)
{
    GArray *entries = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GBytes) tables = v8_heap_copy_tables(heap);
    size_t size = 0;
    const uint64_t *words = tables ? g_bytes_get_data(tables, &size) : NULL;
    for (size_t first = 0, end, count = size / V8_WORD; first < count;
         first = end + (end == first)) {
        for (end = first; end < count && words[end] && words[end] % ALIGNMENT == 0 &&
                          words[end] - words[first] + LARGEST_SPAN < 2 * LARGEST_SPAN;)
            end++;
        for (; end - first >= FEWEST; first++)
            if (memmem(words, first * V8_WORD, words + first, (size_t)2 * V8_WORD))
                return g_array_append_vals(entries, words + first, end - first);
    }
    return entries;
}

static const char *name_at(const struct v8 *v8, uint64_t slot)
{
    return v8_static_string(v8, v8_word(v8, slot)) ?: "";
}

/* Whether the names end where the entries do, which is with the bytecodes' handlers. */
static bool read_names(const struct v8 *v8, GArray *all)
{
    uint64_t table = v8_find_pointer_to(v8, FIRST_NAME), stride = V8_WORD;
    while (stride < MOST_ROW_WORDS * V8_WORD &&
           !g_str_has_prefix(name_at(v8, table + stride), "Deoptimization"))
        stride += V8_WORD;
    bool is_handler = false, is_sound = table != 0;
    FOR_EACH_IN (all, struct builtin, builtin) {
        builtin->name = name_at(v8, table);
        builtin->is_handler = is_handler |= g_str_equal(builtin->name, FIRST_HANDLER);
        is_sound &= *builtin->name && (!is_handler || g_str_has_suffix(builtin->name, "Handler"));
        table += stride;
    }
    return is_sound && is_handler && !g_str_has_suffix(name_at(v8, table), "WideHandler");
}

/* The address in the file of what lies at `address` in the process, or 0. */
static uint64_t find_original(const struct v8 *v8, uint64_t address)
{
    const struct mapping *mapping = address_space_mapping(&v8->process->space, address);
    if (mapping && mapping->elf == v8->engine)
        return address - mapping->bias;
    g_autoptr(GBytes) start = v8_copy(v8, address, SIGNATURE_SIZE);
    return start ? v8_find_static_code(v8, g_bytes_get_data(start, NULL), SIGNATURE_SIZE) : 0;
}

static int compare_builtins(const void *a, const void *b)
{
    return COMPARE(((const struct builtin *)a)->offset, ((const struct builtin *)b)->offset);
}

/* Returns the size of them all. */
static uint64_t measure(struct v8_builtins *builtins)
{
    g_array_sort(builtins->all, compare_builtins);
    struct builtin *all = (struct builtin *)builtins->all->data,
                   *last = all + builtins->all->len - 1;
    for (struct builtin *builtin = all; builtin < last; builtin++)
        builtin->size = builtin[1].offset - builtin->offset;
    uint64_t start = builtins->start + last->offset;
    last->size =
        label_find_end(builtins->v8->engine, (struct extent){start, start + LARGEST_LAST}, false) -
        start;
    return last->offset + last->size;
}

static void cover(const struct v8_builtins *builtins, uint64_t start)
{
    struct address_space *space = &builtins->v8->process->space;
    const struct code *held = address_space_code(space, start);
    if (held && held->address == start &&
        (held->module == cover_module || start == builtins->start + builtins->v8->bias))
        return;
    AUTO(code) code = code_create(CODE_STUB, start, g_bytes_get_size(builtins->bytes));
    code_set_function(code, (struct function_name){.name = cover_module});
    code->module = cover_module;
    code->keeps_frame_pointer = code->is_complete = true;
    code->bytes = g_bytes_ref(builtins->bytes);
    address_space_place(space, start, start + code->size, code);
}

struct v8_builtins *v8_builtins_create(const struct v8_heap *heap)
{
    const struct v8 *v8 = heap->v8;
    g_autoptr(GArray) entries = read_entries(heap);
    if (entries->len == 0)
        return NULL;
    uint64_t lowest = UINT64_MAX;
    FOR_EACH_IN (entries, uint64_t, entry)
        lowest = MIN(lowest, *entry);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct builtin));
    FOR_EACH_IN (entries, uint64_t, entry)
        g_array_append_vals(all, &(struct builtin){.offset = *entry - lowest}, 1);

    struct v8_builtins found = {v8, all, find_original(v8, lowest),
                                .first_offset = g_array_index(entries, uint64_t, 0) - lowest};
    if (!found.start || !read_names(v8, all) ||
        !(found.bytes = v8_static_bytes(v8, found.start, measure(&found))))
        return NULL;
    g_array_ref(all);
    struct v8_builtins *builtins = g_memdup2(&found, sizeof found);
    cover(builtins, found.start + v8->bias);
    const struct range_map *mappings = v8->process->space.mappings->map;
    for (const struct range *range = range_map_next(mappings, 0); range;
         range = range_map_next(mappings, range->end))
        v8_builtins_follow_mapping(builtins, range);
    return builtins;
}

void v8_builtins_destroy(struct v8_builtins *builtins)
{
    FOR_EACH_IN (builtins->all, struct builtin, builtin)
        image_release(builtin->code);
    g_array_unref(builtins->all);
    g_bytes_unref(builtins->bytes);
    g_free(builtins);
}

void v8_builtins_cover_isolate(struct v8_builtins *builtins, const struct v8_heap *heap)
{
    g_autoptr(GArray) entries = read_entries(heap);
    if (entries->len == builtins->all->len)
        cover(builtins, g_array_index(entries, uint64_t, 0) - builtins->first_offset);
}

static bool is_replaced(const struct v8_builtins *builtins, const struct code *cover)
{
    uint8_t start[SIGNATURE_SIZE];
    return target_read(&builtins->v8->process->target, cover->address, start, sizeof start) &&
           memcmp(start, g_bytes_get_data(builtins->bytes, NULL), sizeof start) != 0;
}

void v8_builtins_follow_mapping(struct v8_builtins *builtins, const struct range *mapping)
{
    const struct v8 *v8 = builtins->v8;
    const struct mapping *mapped = mapping->value;
    uint64_t start = builtins->start + mapped->bias;
    if (mapped->elf == v8->engine && start >= mapping->start && start < mapping->end)
        cover(builtins, start);
    struct address_space *space = &v8->process->space;
    const struct range *first = range_map_next(space->codes->map, mapping->start);
    const struct code *held = first && first->start < mapping->end ? first->value : NULL;
    if (!mapped->elf && held && held->module == cover_module && is_replaced(builtins, held))
        address_space_place(space, first->start, first->end, NULL);
}

static char *name_of(const struct builtin *builtin)
{
    if (builtin->is_handler)
        return g_strdup_printf("BytecodeHandler:%.*s",
                               (int)(strlen(builtin->name) - strlen("Handler")), builtin->name);
    /* Once its frame is built, that is shown as the function's. */
    bool is_entry = g_str_has_prefix(builtin->name, INTERPRETER_ENTRY);
    return g_strconcat("Builtin:", builtin->name, is_entry ? ".Prologue" : "", NULL);
}

static struct code *code_for(const struct v8_builtins *builtins, struct builtin *builtin)
{
    if (builtin->code)
        return builtin->code;
    struct runtime_process *process = builtins->v8->process;
    uint64_t address = builtins->v8->bias + builtins->start + builtin->offset;
    struct code *code = builtin->code = code_create(CODE_STUB, address, builtin->size);
    g_autofree char *name = name_of(builtin);
    code_set_function(code, (struct function_name){.name = name});
    code->module = V8_MODULE;
    code->tier = "builtin";
    code->keeps_frame_pointer = code->is_complete = true;
    code->bytes = g_bytes_new_from_bytes(builtins->bytes, builtin->offset, builtin->size);
    address_space_place(&process->space, address, address + code->size, code);
    runtime_announce(process, code);
    return code;
}

enum v8_builtin_role v8_builtins_resolve(struct v8_builtins *builtins, struct unwind_frame *frame)
{
    const struct code *held = code_of(frame->image);
    uint64_t original = builtins->v8->bias + builtins->start;
    uint64_t start = held->module == cover_module ? held->address : original;
    uint64_t offset = frame->address - start;
    if (offset >= g_bytes_get_size(builtins->bytes))
        return V8_NO_BUILTIN;
    struct builtin *all = (struct builtin *)builtins->all->data;
    struct builtin *builtin =
        &all[SEARCH_COUNT(builtins->all->len, i, all[i].offset <= offset) - 1];
    frame->image = &code_for(builtins, builtin)->image;
    frame->address += original - start;
    frame->pc += original - start;
    return g_str_has_prefix(builtin->name, INTERPRETER_ENTRY) ? V8_INTERPRETER_ENTRY
                                                              : V8_PLAIN_BUILTIN;
}

void v8_builtins_publish_all(struct v8_builtins *builtins)
{
    FOR_EACH_IN (builtins->all, struct builtin, builtin)
        if (builtin->size)
            code_for(builtins, builtin);
}
