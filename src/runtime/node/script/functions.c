#include "runtime/node/script/functions.h"

#include "runtime/node/heap/strings.h"

enum {
    LONGEST_NAME = 1024,
    DEBUG_INFO_SCRIPT = 24,
    INTERPRETER_DATA_BYTECODE = 8,
};

/* A ScopeInfo is a row of slots, of which its flags say which are there. */
enum {
    SCOPE_FLAGS = 0,
    SCOPE_VARIABLE_COUNT = 2,
    SCOPE_POSITIONS = 3,        /* since V8 12.9; before, they followed the names */
    MOST_LISTED_VARIABLES = 74, /* the names of more are in one table */
    HAS_CLASS_VARIABLE = 1 << 10,
    HAS_NAME = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14,
};

struct scope {
    uint64_t name, inferred_name; /* may be 0, or no string */
    uint64_t start, end;
};

static uint64_t slot_of(const struct v8 *v8, uint64_t scope, uint64_t index)
{
    return v8_field(v8, scope, (index + 1) * V8_WORD);
}

static bool is_smi(uint64_t word)
{
    return (uint32_t)word == 0;
}

static bool read_scope(const struct v8 *v8, uint64_t object, struct scope *scope)
{
    const struct v8_layout *layout = v8->layout;
    if (!v8_is(v8, object, layout->types.scope_info))
        return false;
    bool has_positions_first = layout->scope_variables > SCOPE_POSITIONS;
    uint32_t flags = slot_of(v8, object, SCOPE_FLAGS) >> (has_positions_first ? 0 : 32);
    uint64_t count = (uint32_t)v8_smi(slot_of(v8, object, SCOPE_VARIABLE_COUNT));
    uint64_t next = layout->scope_variables + (count > MOST_LISTED_VARIABLES ? 1 : count) + count;
    /* In a layout that we do not know, a variable's name could be taken for the function's. */
    if (!is_smi(slot_of(v8, object, next - 1)))
        return false;
    next += !!(flags & HAS_CLASS_VARIABLE);
    if (flags & HAS_NAME) {
        scope->name = slot_of(v8, object, next++);
        if (!is_smi(slot_of(v8, object, next++)))
            return false;
    }
    if (flags & HAS_INFERRED_NAME)
        scope->inferred_name = slot_of(v8, object, next++);
    scope->start = slot_of(v8, object, has_positions_first ? SCOPE_POSITIONS : next);
    scope->end = slot_of(v8, object, (has_positions_first ? SCOPE_POSITIONS : next) + 1);
    return is_smi(scope->start) && is_smi(scope->end) && scope->start <= scope->end;
}

/* While a debugger is at work, older versions put its data in between. */
static uint64_t script_of(const struct v8 *v8, uint64_t shared)
{
    uint64_t script = v8_field(v8, shared, v8->layout->shared_script);
    bool is_debugged = v8_is(v8, script, v8->layout->types.debug_info);
    return is_debugged ? v8_field(v8, script, DEBUG_INFO_SCRIPT) : script;
}

/* Its number among the functions of its script, in which the top level has 0. */
static uint32_t number_of(const struct v8 *v8, uint64_t shared)
{
    return v8_field32(v8, shared, v8->layout->shared_flags + sizeof(uint32_t));
}

static char *read_name(const struct v8 *v8, const struct scope *scope)
{
    g_autofree char *name = v8_string(v8, scope->name, LONGEST_NAME);
    if (name && *name)
        return g_steal_pointer(&name);
    return v8_string(v8, scope->inferred_name, LONGEST_NAME) ?: g_strdup("");
}

bool v8_function_read(struct v8_function *function, const struct v8 *v8, struct v8_scripts *scripts,
                      uint64_t shared)
{
    if (!v8_is(v8, shared, v8->layout->types.shared))
        return false;
    struct scope scope = {.end = (uint64_t)INT32_MAX << 32};
    function->script = v8_scripts_get(scripts, script_of(v8, shared));
    if (!function->script ||
        (number_of(v8, shared) &&
         !read_scope(v8, v8_field(v8, shared, v8->layout->shared_scope), &scope)))
        return false;
    function->start = v8_smi(scope.start);
    function->end = v8_smi(scope.end);

    g_autofree char *given = read_name(v8, &scope);
    g_autofree char *original =
        v8_script_original_name(function->script, function->start, function->end, given);
    const char *name = original ?: given;
    struct v8_place place = v8_script_locate(function->script, function->start);
    function->name = (struct function_name){
        .name = g_strdup(*name ? name : "(anonymous)"),
        /* Only the column tells two closures with one name and line apart. */
        .linkage_name = g_strdup_printf("%s:%u:%u", name, place.line, place.column),
        .file = place.file,
        .line = place.line,
        .is_script = true,
    };
    return true;
}

void v8_function_clear(struct v8_function *function)
{
    g_free((char *)function->name.name);
    g_free((char *)function->name.linkage_name);
}

uint64_t v8_function_id(const struct v8 *v8, uint64_t shared)
{
    uint64_t script = v8_is(v8, shared, v8->layout->types.shared) ? script_of(v8, shared) : 0;
    if (!v8_is(v8, script, v8->layout->types.script))
        return 0;
    return v8_field(v8, script, V8_SCRIPT_ID) | number_of(v8, shared);
}

uint64_t v8_bytecode_of(const struct v8 *v8, uint64_t data)
{
    const struct v8_layout *layout = v8->layout;
    if (v8_is(v8, data, layout->types.code))
        data = v8_field(v8, data, layout->release.code.data);
    if (v8_is(v8, data, layout->types.interpreter_data))
        data = v8_field(v8, data, INTERPRETER_DATA_BYTECODE);
    return v8_is(v8, data, layout->types.bytecode) ? data : 0;
}

/* A collection takes dead scripts and functions off their lists, but may leave them whole. */
static bool is_alive(struct v8_heap *heap, uint64_t shared)
{
    const struct v8 *v8 = heap->v8;
    uint64_t script = script_of(v8, shared);
    uint64_t listed =
        v8_element(v8, v8_field(v8, script, V8_SCRIPT_FUNCTIONS), number_of(v8, shared));
    return v8_strengthen(listed) == shared && v8_heap_has_script(heap, script);
}

bool v8_function_owns(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
    const struct v8 *v8 = heap->v8;
    return bytecode && v8_is(v8, shared, v8->layout->types.shared) &&
           v8_bytecode_of(v8, v8_field(v8, shared, V8_SHARED_DATA)) == bytecode &&
           is_alive(heap, shared);
}
