#include "runtime/hotspot/vm/methods.h"

#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/containers/search.h"
#include "runtime/hotspot/vm/names.h"

enum {
    MAX_METHODS = 1 << 18,
    MAX_LINE_TABLE = 1 << 19,
    HAS_LINE_TABLE = 1,
    LONG_LINE_STEP = 255
};

/* An unloaded class can still be read for a while after it is counted. */
#define FREEING_TIME (2 * SECOND)

struct hotspot_methods {
    const struct hotspot_vm *vm;
    struct hotspot_history *history;
    GPtrArray *displaced;
    GHashTable *by_address;
    struct hotspot_unloading unloading;
};

static void destroy_method(void *pointer)
{
    struct hotspot_method *method = pointer;
    g_free((char *)method->function.name);
    g_free((char *)method->function.linkage_name);
    g_free((char *)method->function.file);
    g_free(method->class_name);
    g_array_unref(method->lines);
    image_release(method->interpreted);
    g_free(method);
}

struct hotspot_methods *hotspot_methods_create(const struct hotspot_objects *objects,
                                               struct hotspot_history *history,
                                               GPtrArray *displaced)
{
    struct hotspot_methods *methods = g_new(struct hotspot_methods, 1);
    *methods = (struct hotspot_methods){
        .vm = objects->vm,
        .history = history,
        .unloading.objects = objects,
        .displaced = displaced,
        .by_address = g_hash_table_new_full(NULL, NULL, NULL, destroy_method),
    };
    return methods;
}

void hotspot_methods_destroy(struct hotspot_methods *methods)
{
    g_hash_table_unref(methods->by_address);
    g_free(methods);
}

static gboolean displace(G_GNUC_UNUSED void *address, void *pointer, void *displaced)
{
    struct hotspot_method *method = pointer;
    if (method->interpreted)
        g_ptr_array_add(displaced, g_steal_pointer(&method->interpreted));
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    const struct hotspot_line *left = a, *right = b;
    return COMPARE(left->bci, right->bci);
}

static uint32_t next_signed(const struct hotspot_vm *vm, struct cursor *stream)
{
    uint32_t zigzag = hotspot_next_number(vm, stream);
    return zigzag >> 1 ^ -(zigzag & 1);
}

/* Steps in bytecode and in line, which usually share one byte. */
static void read_lines(const struct hotspot_vm *vm, struct hotspot_method *method, uint64_t end)
{
    uint64_t start = method->bytecode + method->bytecode_size;
    g_autoptr(GBytes) table =
        hotspot_copy_extent(vm, (struct extent){start, MIN(end, start + MAX_LINE_TABLE)});
    struct cursor stream = cursor_of(table);
    struct hotspot_line entry = {0};
    for (uint8_t step; (step = cursor_u8(&stream));) {
        entry.bci += step == LONG_LINE_STEP ? next_signed(vm, &stream) : step >> 3U;
        entry.line += step == LONG_LINE_STEP ? next_signed(vm, &stream) : step & 7U;
        if (entry.bci < method->bytecode_size && entry.line <= UINT16_MAX)
            g_array_append_val(method->lines, entry);
    }
    g_array_sort(method->lines, compare_lines);
}

/* What tells one method from the next at its address. */
struct identity {
    uint64_t body, pool, class, class_symbol;
    uint8_t body_bytes[HOTSPOT_MAX_STRUCT], pool_bytes[HOTSPOT_MAX_STRUCT];
    struct cursor body_copy, pool_copy;
    char *class_name;
};

static void identity_clear(struct identity *identity)
{
    g_free(identity->class_name);
}

static bool read_identity(const struct hotspot_vm *vm, uint64_t address, struct identity *found)
{
    const struct hotspot_layout *layout = &vm->layout;
    found->body = hotspot_read(vm, address, layout->method_body);
    if (!hotspot_copy(vm, found->body, found->body_bytes, layout->size_of.body))
        return false;
    found->body_copy = cursor_over(found->body_bytes, layout->size_of.body);
    found->pool = hotspot_get(found->body_copy, layout->body_pool);
    if (!hotspot_copy(vm, found->pool, found->pool_bytes, layout->size_of.pool))
        return false;
    found->pool_copy = cursor_over(found->pool_bytes, layout->size_of.pool);
    found->class = hotspot_get(found->pool_copy, layout->pool_class);
    found->class_symbol = hotspot_read(vm, found->class, layout->class_name);
    found->class_name = hotspot_read_symbol(vm, found->class_symbol);
    return found->class_name != NULL;
}

static bool is_same(const struct hotspot_layout *layout, const struct hotspot_method *method,
                    const struct identity *found)
{
    return method->body == found->body && method->class_symbol == found->class_symbol &&
           method->name_index == hotspot_get(found->body_copy, layout->body_name) &&
           method->signature_index == hotspot_get(found->body_copy, layout->body_signature) &&
           method->bytecode_size == hotspot_get(found->body_copy, layout->body_bytecode_size) &&
           g_str_equal(method->class_name, found->class_name);
}

static char *read_constant(const struct hotspot_vm *vm, const struct identity *found,
                           uint16_t index)
{
    bool is_inside = index < hotspot_get(found->pool_copy, vm->layout.pool_length);
    return is_inside ? hotspot_read_constant(vm, found->pool, index) : NULL;
}

static struct hotspot_method *read_method(const struct hotspot_vm *vm, struct identity *found)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint16_t name_index = hotspot_get(found->body_copy, layout->body_name);
    uint16_t signature_index = hotspot_get(found->body_copy, layout->body_signature);
    g_autofree char *name = read_constant(vm, found, name_index);
    g_autofree char *signature = read_constant(vm, found, signature_index);
    if (!name || !signature || signature[0] != '(')
        return NULL;
    g_autofree char *file =
        read_constant(vm, found,
                      hotspot_get(found->pool_copy, layout->pool_source_file)
                          ?: hotspot_read(vm, found->class, layout->class_source_file));
    g_autofree char *class = hotspot_class_name(found->class_name);
    g_autofree char *parameters = hotspot_parameters(signature);

    struct hotspot_method *method = g_new(struct hotspot_method, 1);
    *method = (struct hotspot_method){
        .function.name = g_strconcat(class, ".", name, NULL),
        .function.linkage_name = g_strconcat(class, ".", name, parameters, NULL),
        .function.file = file ? hotspot_source_path(found->class_name, file) : NULL,
        .bytecode = found->body + layout->size_of.body,
        .bytecode_size = hotspot_get(found->body_copy, layout->body_bytecode_size),
        .lines = g_array_new(false, false, sizeof(struct hotspot_line)),
        .body = found->body,
        .class_symbol = found->class_symbol,
        .name_index = name_index,
        .signature_index = signature_index,
    };
    method->class_name = g_steal_pointer(&found->class_name);
    uint64_t size = hotspot_get(found->body_copy, layout->body_words) * sizeof(uint64_t);
    if (hotspot_get(found->body_copy, layout->body_flags) & HAS_LINE_TABLE)
        read_lines(vm, method, found->body + size);
    method->function.line = hotspot_method_line(method, 0);
    return method;
}

static struct hotspot_method *replace(struct hotspot_methods *methods, uint64_t address,
                                      struct hotspot_method *known, struct identity *found)
{
    if (known) {
        displace(NULL, known, methods->displaced);
        g_hash_table_remove(methods->by_address, (void *)address);
    }
    if (g_hash_table_size(methods->by_address) == MAX_METHODS)
        g_hash_table_foreach_remove(methods->by_address, displace, methods->displaced);
    struct hotspot_method *method = read_method(methods->vm, found);
    if (!method)
        return NULL;
    method->lifetime = hotspot_unloading_may_take(&methods->unloading, found->class)
                           ? HOTSPOT_UNTIL_UNLOADED
                           : HOTSPOT_UNTIL_REDEFINED;
    method->presence.first_seen = clock_now();
    g_hash_table_insert(methods->by_address, (void *)address, method);
    return method;
}

/* The method that is there now, or NULL. */
static struct hotspot_method *read_again(struct hotspot_methods *methods, uint64_t address,
                                         struct hotspot_method *method)
{
    uint64_t began = clock_now();
    AUTO_CLEAR(identity) found = {0};
    if (address % sizeof address != 0 || !read_identity(methods->vm, address, &found))
        return NULL;
    if (!method || !is_same(&methods->vm->layout, method, &found))
        method = replace(methods, address, method, &found);
    else if (hotspot_history_may_reload(methods->history, method->lifetime,
                                        method->presence.last_ran, clock_now()))
        method->presence.first_seen = clock_now();
    if (method) {
        method->presence.last_seen = began;
        method->presence.last_ran =
            MAX(method->presence.last_ran, began - MIN(began, FREEING_TIME));
    }
    return method;
}

/* The method that had the address at the time or later. */
static struct hotspot_method *find(struct hotspot_methods *methods, uint64_t address, uint64_t time)
{
    struct hotspot_method *method = g_hash_table_lookup(methods->by_address, (void *)address);
    bool has_stayed = method && hotspot_history_has_stayed(methods->history, method->lifetime,
                                                           &method->presence, time);
    return has_stayed ? method : read_again(methods, address, method);
}

struct hotspot_method *hotspot_methods_find_running(struct hotspot_methods *methods,
                                                    uint64_t address, uint64_t time)
{
    struct hotspot_method *method = find(methods, address, time);
    if (!method || !hotspot_history_had_come(methods->history, HOTSPOT_UNTIL_UNLOADED,
                                             &method->presence, time))
        return NULL;
    method->presence.last_ran = MAX(method->presence.last_ran, time);
    return method;
}

const struct hotspot_method *hotspot_methods_find_referenced(struct hotspot_methods *methods,
                                                             uint64_t address, uint64_t time)
{
    return find(methods, address, time);
}

uint32_t hotspot_method_line(const struct hotspot_method *method, uint32_t bci)
{
    const struct hotspot_line *lines = (const void *)method->lines->data;
    size_t count = SEARCH_COUNT(method->lines->len, i, lines[i].bci <= bci);
    return method->lines->len ? lines[count ? count - 1 : 0].line : 0;
}

struct code *hotspot_method_interpreted(struct hotspot_method *method)
{
    if (method->interpreted)
        return method->interpreted;
    struct code *code = code_create(CODE_INTERPRETED, 0, MAX(method->bytecode_size, 1));
    code_set_function(code, method->function);
    code->module = HOTSPOT_MODULE;
    code->is_complete = true;
    code->sources = source_table_create();
    for (size_t i = 0; i < method->lines->len; i++) {
        struct hotspot_line entry = g_array_index(method->lines, struct hotspot_line, i);
        struct source source = {.file = method->function.file, .line = entry.line};
        source_table_mark(code->sources, entry.bci, source_table_add(code->sources, source));
    }
    return method->interpreted = code;
}
