#include "runtime/node/script/owners.h"

#include "runtime/node/script/functions.h"

#define LONGEST_SEARCH (20 * MILLISECOND)

enum {
    SEARCH_PARTS = 20,
    MOST_INDEXED = 1 << 19,
};

/* The start of an object. */
struct head {
    uint64_t map, fields[2];
};

void v8_owners_clear(struct v8_owners *owners)
{
    id_table_clear(&owners->indexes);
    g_clear_pointer(&owners->functions, g_array_unref);
}

/* What cannot be read is zeros. */
static void read_heads(const struct v8 *v8, const uint64_t *objects, size_t count,
                       struct head *heads)
{
    uint64_t addresses[REMOTE_MEMORY_MAX_BATCH];
    for (size_t i = 0; i < count; i++)
        addresses[i] = objects[i] - 1;
    remote_memory_read_all(&v8->process->target, addresses, count, sizeof *heads, heads);
}

static void note(struct v8_owners *owners, uint64_t word, uint64_t shared)
{
    if (!v8_is_object(word))
        return;
    uint32_t *index = id_table_slot(&owners->indexes, word, 0);
    if (!*index)
        *index = g_array_set_size(owners->functions, owners->functions->len + 1)->len;
    g_array_index(owners->functions, uint64_t, *index - 1) = shared;
}

/* A function's data is its bytecode, or something that has that in one of its first two fields. */
static void index_functions(struct v8_owners *owners, const struct v8 *v8,
                            const uint64_t *functions, size_t count)
{
    struct head heads[REMOTE_MEMORY_MAX_BATCH];
    uint64_t data[REMOTE_MEMORY_MAX_BATCH], holders[REMOTE_MEMORY_MAX_BATCH];
    size_t found = 0;
    read_heads(v8, functions, count, heads);
    for (size_t i = 0; i < count; i++) {
        if (v8_is_object(heads[i].fields[0])) {
            holders[found] = functions[i];
            data[found++] = heads[i].fields[0];
        }
    }
    read_heads(v8, data, found, heads);
    const struct v8_layout *layout = v8->layout;
    for (size_t i = 0; i < found; i++) {
        int32_t type = (uint16_t)v8_field32(v8, heads[i].map, V8_MAP_TYPE);
        if (type == layout->types.bytecode)
            note(owners, data[i], holders[i]);
        else if (type == layout->types.code)
            note(owners, heads[i].fields[layout->release.code.data / V8_WORD - 1], holders[i]);
        else if (type == layout->types.interpreter_data)
            note(owners, heads[i].fields[0], holders[i]);
    }
}

static void index_script(struct v8_owners *owners, const struct v8 *v8, uint64_t script)
{
    uint64_t list = v8_field(v8, script, V8_SCRIPT_FUNCTIONS);
    g_autoptr(GArray) functions = v8_referents(v8, list - 1 + V8_ARRAY_DATA, v8_length(v8, list));
    for (size_t i = 0; i < functions->len; i += REMOTE_MEMORY_MAX_BATCH)
        index_functions(owners, v8, &g_array_index(functions, uint64_t, i),
                        MIN(functions->len - i, REMOTE_MEMORY_MAX_BATCH));
}

static uint64_t look_up(const struct v8_owners *owners, struct v8_heap *heap, uint64_t bytecode)
{
    uint32_t index = id_table_get(&owners->indexes, bytecode, 0);
    uint64_t shared = index ? g_array_index(owners->functions, uint64_t, index - 1) : 0;
    return v8_function_owns(heap, shared, bytecode) ? shared : 0;
}

/* The newest scripts first, until the bytecode is found or the deadline has passed. */
static uint64_t search(struct v8_owners *owners, struct v8_heap *heap, uint64_t bytecode,
                       uint64_t deadline)
{
    if (owners->indexes.count > MOST_INDEXED)
        v8_owners_clear(owners);
    owners->functions = owners->functions ?: g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) scripts = v8_heap_scripts(heap);
    uint64_t shared = 0;
    for (size_t i = scripts->len; i-- > 0 && !shared && clock_now() < deadline;) {
        index_script(owners, heap->v8, g_array_index(scripts, uint64_t, i));
        shared = look_up(owners, heap, bytecode);
    }
    return shared;
}

uint64_t v8_owners_find(struct v8_owners *owners, struct v8_heap *heap, uint64_t bytecode)
{
    uint64_t shared = look_up(owners, heap, bytecode);
    if (shared || !time_share_begin(&owners->searches, SECOND))
        return shared;
    shared = search(owners, heap, bytecode, clock_now() + LONGEST_SEARCH);
    time_share_end(&owners->searches, SEARCH_PARTS);
    return shared;
}

void v8_owners_search_all(struct v8_owners *owners, struct v8_heap *heap)
{
    search(owners, heap, 0, UINT64_MAX);
}
