#include "code/go/table.h"

#include "base/containers/search.h"
#include "code/go/module.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum {
    WORD = sizeof(uint64_t),
    INLINED_CALLS_SERIES = 2, /* of a function's further series */
    INLINED_CALLS_DATA = 3,   /* of its further data */
    CALL_SIZE_1_18 = 20,
    CALL_SIZE_1_20 = 16,
};

struct go_table {
    bool has_start_lines; /* Go 1.20 or later */
    uint8_t unit;         /* of addresses in a series */
    uint64_t count, text;
    struct cursor names, file_lists, files, series, functions, data;
};

static struct cursor from(struct cursor bytes, uint64_t offset)
{
    cursor_bytes(&bytes, offset);
    return bytes;
}

static uint32_t number_at(struct cursor bytes, uint64_t index)
{
    bytes = from(bytes, index * sizeof(uint32_t));
    return cursor_u32(&bytes);
}

static const char *text_at(struct cursor bytes, uint32_t offset)
{
    bytes = from(bytes, offset);
    const char *text = cursor_string(&bytes);
    return *text ? text : NULL;
}

struct go_table *go_table_open(Elf *elf)
{
    struct go_module module;
    if (!go_module_find(elf, &module))
        return NULL;
    struct cursor header = module.table;
    uint32_t magic = cursor_u32(&header);
    struct go_table table = {magic == MAGIC_1_20, .text = module.text,
                             .data = module.function_data};
    cursor_u16(&header);
    table.unit = cursor_u8(&header);
    uint8_t word_size = cursor_u8(&header);
    table.count = cursor_u64(&header);
    cursor_bytes(&header, 2 * (size_t)WORD); /* the number of files, and where the code starts */
    struct cursor *const parts[] = {&table.names, &table.file_lists, &table.files, &table.series,
                                    &table.functions};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        *parts[i] = from(module.table, cursor_u64(&header));

    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || word_size != WORD || !table.unit ||
        table.count >= cursor_left(&table.functions) / WORD)
        return NULL;
    return g_memdup2(&table, sizeof table);
}

void go_table_destroy(struct go_table *table)
{
    g_free(table);
}

size_t go_table_count(const struct go_table *table)
{
    return table->count;
}

/* The index has each function's start and record, and then the end of the last. */
static uint64_t start_of(const struct go_table *table, size_t index)
{
    return table->text + number_at(table->functions, 2 * index);
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
    struct cursor record = from(table->functions, number_at(table->functions, 2 * index + 1));
    *function =
        (struct go_function){.extent = {start_of(table, index), start_of(table, index + 1)}};
    cursor_u32(&record); /* its start */
    function->name = text_at(table->names, cursor_u32(&record));
    cursor_u64(&record); /* the size of its arguments, and where it runs what it has deferred */
    for (enum go_series series = GO_FRAME_SIZES; series <= GO_LINES; series++)
        function->series[series] = cursor_u32(&record);
    uint32_t series_count = cursor_u32(&record);
    function->first_file = cursor_u32(&record);
    function->line = table->has_start_lines ? cursor_u32(&record) : 0;
    cursor_u8(&record); /* its kind, whose numbers change with each release */
    function->flags = cursor_u16(&record);
    uint8_t data_count = cursor_u8(&record);
    if (series_count > INLINED_CALLS_SERIES && data_count > INLINED_CALLS_DATA) {
        function->series[GO_INLINED_CALLS] = number_at(record, INLINED_CALLS_SERIES);
        function->calls = number_at(record, (uint64_t)series_count + INLINED_CALLS_DATA);
    }
    if (!function->name || record.failed)
        return false;
    /* Padding follows its last instruction. */
    struct go_run last = go_table_run(table, function, GO_FRAME_SIZES);
    uint64_t end = function->extent.start;
    while (end < function->extent.end && go_run_seek(&last, end) >= 0)
        end = last.end;
    function->extent.end = MIN(end, function->extent.end);
    return end > function->extent.start;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    size_t count = table ? SEARCH_COUNT(table->count, i, start_of(table, i) <= address) : 0;
    return count > 0 && go_table_function(table, count - 1, function) &&
           address < function->extent.end;
}

struct go_run go_table_run(const struct go_table *table, const struct go_function *function,
                           enum go_series series)
{
    uint32_t offset = function->series[series];
    return (struct go_run){offset ? from(table->series, offset) : cursor_over(NULL, 0),
                           function->extent.start, -1, .unit = table->unit, .is_new = true};
}

/* Pairs of a step in value, in zigzag, and a length. A step of 0 ends it, unless it is the first.
 */
int32_t go_run_seek(struct go_run *run, uint64_t address)
{
    while (run->end <= address && run->end != UINT64_MAX) {
        uint32_t step = cursor_uleb(&run->rest), length = cursor_uleb(&run->rest);
        bool has_ended = run->rest.failed || (!step && !run->is_new);
        run->is_new = false;
        run->value = has_ended ? -1 : (int32_t)((uint32_t)run->value + (step >> 1 ^ -(step & 1)));
        run->end = has_ended ? UINT64_MAX : run->end + (uint64_t)length * run->unit;
    }
    return run->value;
}

const char *go_table_file(const struct go_table *table, const struct go_function *function,
                          int32_t number)
{
    return number < 0 ? NULL
                      : text_at(table->files, number_at(table->file_lists,
                                                        (uint64_t)function->first_file + number));
}

bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           int32_t number, struct go_inlined_call *call)
{
    size_t size = table->has_start_lines ? CALL_SIZE_1_20 : CALL_SIZE_1_18;
    struct cursor record = from(table->data, function->calls + (uint64_t)number * size);
    cursor_bytes(&record, table->has_start_lines ? 4 : 12); /* its kind, and once its position */
    call->name = text_at(table->names, cursor_u32(&record));
    call->site = function->extent.start + cursor_u32(&record);
    call->line = table->has_start_lines ? cursor_u32(&record) : 0;
    return number >= 0 && !record.failed && call->name && call->site < function->extent.end;
}
