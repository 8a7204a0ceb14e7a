#include "coverage/map.h"

#include <zstd.h>

#include "base/binary/cursor.h"

#define LARGEST_MAP (UINT64_C(2) << 30)

struct reader {
    struct cursor cursor;
    struct profile *profile;
    struct coverage_module *module;
    uint32_t module_id;
    GPtrArray *strings;
    GArray *values; /* of uint64_t, which wrap: a sum may be negative on the way */
};

static uint64_t read_number(struct reader *reader, uint64_t limit)
{
    uint64_t number = cursor_uleb(&reader->cursor);
    if (number > limit)
        cursor_fail(&reader->cursor);
    return number > limit ? 0 : number;
}

/* Each element takes a byte at least. */
static uint32_t read_count(struct reader *reader)
{
    return read_number(reader, cursor_left(&reader->cursor));
}

static const char *read_text(struct reader *reader)
{
    struct cursor text = cursor_slice(&reader->cursor, cursor_uleb(&reader->cursor));
    return profile_string(reader->profile, (const char *)text.next, cursor_left(&text));
}

static const char *read_string(struct reader *reader)
{
    uint64_t id = read_number(reader, reader->strings->len);
    if (!id)
        g_ptr_array_add(reader->strings, (char *)read_text(reader));
    return reader->strings->pdata[(id ? id : reader->strings->len) - 1];
}

/* Leaves the module with one run, which is the sum of all. */
static bool add_up_runs(struct reader *reader, size_t size, uint64_t count)
{
    GPtrArray *runs = reader->module->runs;
    for (size_t i = 0; i < runs->len; i++)
        if (count == 0 || g_bytes_get_size(runs->pdata[i]) != size * count)
            return false;
    uint64_t *values = (uint64_t *)g_array_set_size(reader->values, count)->data;
    for (size_t i = 0; i < runs->len; i++) {
        struct cursor run = cursor_over(g_bytes_get_data(runs->pdata[i], NULL), size * count);
        for (size_t j = 0; j < count; j++)
            values[j] += cursor_unsigned(&run, size);
    }
    uint8_t *sum = g_malloc(size * count);
    for (size_t j = 0; j < count; j++)
        memcpy(sum + j * size, size == 1 ? &(uint64_t){values[j] != 0} : &values[j], size);
    g_ptr_array_set_size(runs, 0);
    g_ptr_array_add(runs, g_bytes_new_take(sum, size * count));
    reader->module->is_inexact = reader->module->has_counts && values[COVERAGE_SHARED_COUNTER];
    return true;
}

static uint64_t raw_value(struct reader *reader, uint64_t id)
{
    if (id >= reader->values->len)
        cursor_fail(&reader->cursor);
    return id < reader->values->len ? g_array_index(reader->values, uint64_t, id) : 0;
}

static void read_sums(struct reader *reader)
{
    for (uint32_t sums = read_count(reader); sums > 0; sums--) {
        uint64_t sum = 0;
        for (uint32_t terms = read_count(reader); terms > 0; terms--) {
            int64_t term = cursor_sleb(&reader->cursor);
            sum += term < 0 ? -raw_value(reader, -(uint64_t)term) : raw_value(reader, term);
        }
        sum = reader->module->has_counts ? sum : sum != 0;
        g_array_append_val(reader->values, sum);
    }
}

static uint64_t value_of(struct reader *reader, uint64_t id)
{
    uint64_t value = raw_value(reader, id);
    if (id == 0)
        return COVERAGE_UNKNOWN;
    reader->module->is_inexact |= value > INT64_MAX;
    return value > INT64_MAX ? 0 : reader->module->has_counts ? value : value != 0;
}

static uint64_t way_out(struct reader *reader, uint64_t code)
{
    uint64_t value = value_of(reader, code / 2);
    return code & COVERAGE_AT_MOST && value ? COVERAGE_UNKNOWN : value;
}

static void read_branch(struct reader *reader, uint64_t value, struct coverage_block *block)
{
    block->taken = way_out(reader, 2 * value + cursor_sleb(&reader->cursor));
    block->not_taken = way_out(reader, 2 * value + cursor_sleb(&reader->cursor));
    if (block->count == 0)
        block->taken = block->not_taken = 0;
    else if (block->taken == COVERAGE_UNKNOWN && block->not_taken == 0)
        block->taken = block->count;
    else if (block->not_taken == COVERAGE_UNKNOWN && block->taken == 0)
        block->not_taken = block->count;
}

static GArray *read_blocks(struct reader *reader, uint64_t function_size)
{
    GArray *blocks = g_array_new(false, false, sizeof(struct coverage_block));
    uint64_t reached = 0, value = 0;
    for (uint32_t count = read_count(reader); count > 0; count--) {
        struct coverage_block block = {.offset =
                                           reached + read_number(reader, function_size - reached)};
        uint64_t shape = read_number(reader, 2 * (function_size - block.offset) + 1);
        block.size = shape / 2;
        block.is_branch = shape % 2;
        reached = block.offset + block.size;
        value += cursor_sleb(&reader->cursor);
        block.count = value_of(reader, value);
        if (block.is_branch)
            read_branch(reader, value, &block);
        g_array_append_val(blocks, block);
    }
    return blocks;
}

/* One without a name is `own`. */
static uint32_t read_name(struct reader *reader, uint32_t own)
{
    struct profile_function function = {.module = reader->module_id};
    function.name = read_string(reader);
    function.linkage_name = read_string(reader);
    function.file = read_string(reader);
    function.line = read_number(reader, UINT32_MAX);
    return own && !*function.name ? own : profile_intern_function(reader->profile, function);
}

static GArray *read_positions(struct reader *reader, const struct profile_code *code)
{
    uint32_t source_count = read_count(reader);
    g_autofree uint32_t *ids = g_new0(uint32_t, source_count + 1);
    for (uint32_t i = 1; i <= source_count; i++) {
        struct profile_source source = {.function = read_name(reader, code->function)};
        source.file = read_string(reader);
        source.line = read_number(reader, UINT32_MAX);
        source.caller = ids[read_number(reader, i - 1)];
        if (!*source.file && source.line)
            source.file = profile_function(reader->profile, source.function)->file;
        ids[i] = profile_intern_source(reader->profile, source);
    }
    GArray *positions = g_array_new(false, false, sizeof(struct profile_position));
    struct profile_position position = {0};
    for (uint32_t count = read_count(reader); count > 0; count--) {
        position.offset += read_number(reader, UINT32_MAX - position.offset);
        position.source = ids[read_number(reader, source_count)];
        g_array_append_val(positions, position);
    }
    return positions;
}

static void read_remarks(struct reader *reader, struct profile_code *code)
{
    code->notes = g_array_new(false, false, sizeof(struct profile_note));
    for (uint32_t count = read_count(reader); count > 0; count--) {
        struct profile_note note = {.offset = read_number(reader, UINT32_MAX)};
        note.size = read_number(reader, UINT32_MAX);
        note.kind = read_number(reader, UINT8_MAX);
        note.text = read_string(reader);
        g_array_append_val(code->notes, note);
    }
    code->references = g_array_new(false, false, sizeof(struct profile_reference));
    for (uint32_t count = read_count(reader); count > 0; count--) {
        struct profile_reference reference = {.address = cursor_uleb(&reader->cursor)};
        reference.name = read_string(reader);
        g_array_append_val(code->references, reference);
    }
}

static void read_function(struct reader *reader)
{
    struct profile_code code = {.module = reader->module_id, .function = read_name(reader, 0)};
    code.tier = read_string(reader);
    const char *skipped = read_string(reader);
    struct coverage_function function = {.skipped = *skipped ? skipped : NULL};
    code.kind = read_number(reader, CODE_KIND_COUNT - 1);
    code.address = cursor_uleb(&reader->cursor);
    code.size = read_number(reader, UINT32_MAX);
    function.is_late = cursor_uleb(&reader->cursor) & COVERAGE_FUNCTION_LATE;
    function.entries = value_of(reader, cursor_uleb(&reader->cursor));
    struct cursor bytes = cursor_slice(&reader->cursor, read_number(reader, code.size));
    code.bytes = g_bytes_new(bytes.next, cursor_left(&bytes));
    code.positions = read_positions(reader, &code);
    read_remarks(reader, &code);
    function.code = profile_add_code(reader->profile, code);
    function.blocks = read_blocks(reader, code.size);
    g_array_append_val(reader->module->functions, function);
}

static void clear_function(void *function)
{
    g_array_unref(((struct coverage_function *)function)->blocks);
}

static bool read_module(struct reader *reader)
{
    struct coverage_module *module = reader->module;
    module->functions = g_array_new(false, false, sizeof(struct coverage_function));
    g_array_set_clear_func(module->functions, clear_function);
    module->path = read_text(reader);
    module->build_id = read_text(reader);
    reader->profile->info.architecture = read_text(reader);
    module->base = cursor_uleb(&reader->cursor);
    reader->module_id =
        profile_add_module(reader->profile, (struct profile_module){.path = module->path,
                                                                    .build_id = module->build_id});
    size_t counter_size = read_number(reader, sizeof(uint64_t));
    module->has_counts = counter_size == sizeof(uint64_t);
    if ((!module->has_counts && counter_size != 1) ||
        !add_up_runs(reader, counter_size, read_number(reader, UINT32_MAX)))
        return false;
    read_sums(reader);
    for (uint32_t count = read_count(reader); count > 0 && !reader->cursor.failed; count--)
        read_function(reader);
    return !reader->cursor.failed;
}

uint64_t coverage_map_size(const struct coverage_module *module)
{
    uint64_t size = ZSTD_getFrameContentSize(g_bytes_get_data(module->map, NULL),
                                             g_bytes_get_size(module->map));
    return size <= LARGEST_MAP ? size : 0;
}

bool coverage_map_read(struct coverage_module *module, struct profile *profile)
{
    size_t packed_size;
    const void *packed = g_bytes_get_data(module->map, &packed_size);
    uint64_t size = coverage_map_size(module);
    g_autofree uint8_t *plain = g_malloc(size);
    if (!plain || ZSTD_decompress(plain, size, packed, packed_size) != size)
        return false;
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    g_autoptr(GArray) values = g_array_new(false, true, sizeof(uint64_t));
    return read_module(
        &(struct reader){cursor_over(plain, size), profile, module, 0, strings, values});
}
