#include "cover/analysis/map_writer.h"

#include <zstd.h>

#include "arch/arch.h"
#include "base/binary/bytes.h"
#include "base/error.h"

struct map_writer {
    char *path, *build_id;
    uint64_t base;
    const struct arch *arch;
    GByteArray *functions;
    uint32_t function_count;
    GHashTable *string_ids;
};

void map_values_init(struct map_values *values, bool has_counts)
{
    *values = (struct map_values){.has_counts = has_counts,
                                  .counter_count = COVERAGE_SHARED_COUNTER + 1,
                                  .sums = g_byte_array_new(),
                                  .terms = g_array_new(false, false, sizeof(int64_t))};
}

void map_values_clear(struct map_values *values)
{
    g_clear_pointer(&values->sums, g_byte_array_unref);
    g_clear_pointer(&values->terms, g_array_unref);
}

uint32_t map_values_add_counter(struct map_values *values)
{
    return values->counter_count++;
}

void map_values_add_term(struct map_values *values, uint32_t value, bool is_negative)
{
    int64_t term = is_negative ? -(int64_t)value : value;
    g_array_append_val(values->terms, term);
}

uint32_t map_values_end_sum(struct map_values *values)
{
    const int64_t *terms = (const int64_t *)values->terms->data;
    uint32_t count = values->terms->len;
    values->terms->len = 0;
    if (count == 1 && terms[0] > 0)
        return terms[0];
    bytes_put_uleb(values->sums, count);
    for (uint32_t i = 0; i < count; i++)
        bytes_put_sleb(values->sums, terms[i]);
    return values->counter_count + values->sum_count++;
}

void map_function_clear(struct map_function *function)
{
    image_release(function->code);
    g_array_unref(function->blocks);
    g_clear_pointer(&function->references, g_array_unref);
}

struct map_writer *map_writer_create(const char *path, const char *build_id, uint64_t base,
                                     const struct arch *arch)
{
    struct map_writer *writer = g_new(struct map_writer, 1);
    *writer = (struct map_writer){
        .path = g_strdup(path),
        .build_id = g_strdup(build_id ? build_id : ""),
        .base = base,
        .arch = arch,
        .functions = g_byte_array_new(),
        .string_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return writer;
}

void map_writer_destroy(struct map_writer *writer)
{
    g_free(writer->path);
    g_free(writer->build_id);
    g_byte_array_unref(writer->functions);
    g_hash_table_unref(writer->string_ids);
    g_free(writer);
}

/* A string is spelled out once, after a 0, and is known by its number from then on. */
static void put_string(struct map_writer *writer, const char *text)
{
    text = text ? text : "";
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->string_ids, text));
    bytes_put_uleb(writer->functions, id);
    if (id)
        return;
    bytes_put_counted(writer->functions, text, strlen(text));
    id = g_hash_table_size(writer->string_ids) + 1;
    g_hash_table_insert(writer->string_ids, g_strdup(text), GUINT_TO_POINTER(id));
}

static void put_name(struct map_writer *writer, const struct function_name *name)
{
    put_string(writer, name->name);
    put_string(writer, name->linkage_name);
    put_string(writer, name->file);
    bytes_put_uleb(writer->functions, name->line);
}

static size_t put_count(struct map_writer *writer, const GArray *array)
{
    bytes_put_uleb(writer->functions, array ? array->len : 0);
    return array ? array->len : 0;
}

static void put_sources(struct map_writer *writer, const struct source_table *table)
{
    for (size_t id = 1, count = put_count(writer, table ? table->sources : NULL); id <= count;
         id++) {
        const struct source *source = source_table_get(table, id);
        put_name(writer, &source->function);
        put_string(writer, source->file);
        bytes_put_uleb(writer->functions, source->line);
        bytes_put_uleb(writer->functions, source->caller);
    }
    uint32_t reached = 0;
    for (size_t i = 0, count = put_count(writer, table ? table->positions : NULL); i < count; i++) {
        struct source_position position =
            g_array_index(table->positions, struct source_position, i);
        bytes_put_uleb(writer->functions, position.offset - reached);
        bytes_put_uleb(writer->functions, position.source);
        reached = position.offset;
    }
}

static void put_remarks(struct map_writer *writer, const GArray *notes, const GArray *references)
{
    for (size_t i = 0, count = put_count(writer, notes); i < count; i++) {
        const struct code_note *note = &g_array_index(notes, struct code_note, i);
        bytes_put_uleb(writer->functions, note->offset);
        bytes_put_uleb(writer->functions, note->size);
        bytes_put_uleb(writer->functions, note->kind);
        put_string(writer, note->text);
    }
    for (size_t i = 0, count = put_count(writer, references); i < count; i++) {
        struct profile_reference reference = g_array_index(references, struct profile_reference, i);
        bytes_put_uleb(writer->functions, reference.address);
        put_string(writer, reference.name);
    }
}

static void put_blocks(struct map_writer *writer, const GArray *blocks)
{
    GByteArray *bytes = writer->functions;
    uint32_t reached = 0;
    int64_t value = 0;
    for (size_t i = 0, count = put_count(writer, blocks); i < count; i++) {
        const struct map_block *block = &g_array_index(blocks, struct map_block, i);
        bytes_put_uleb(bytes, block->offset - reached);
        bytes_put_uleb(bytes, (uint64_t)block->size << 1 | block->is_branch);
        bytes_put_sleb(bytes, block->value - value);
        reached = block->offset + block->size;
        value = block->value;
        if (block->is_branch) {
            bytes_put_sleb(bytes, block->taken - 2 * value);
            bytes_put_sleb(bytes, block->not_taken - 2 * value);
        }
    }
}

void map_writer_add(struct map_writer *writer, const struct map_function *function)
{
    const struct code *code = function->code;
    size_t size = 0;
    const void *bytes = code->bytes ? g_bytes_get_data(code->bytes, &size) : "";
    put_name(writer, &code->function);
    put_string(writer, code->tier);
    put_string(writer, function->skipped);
    const uint64_t numbers[] = {code->kind, code->address, code->size, function->flags,
                                function->entries};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        bytes_put_uleb(writer->functions, numbers[i]);
    bytes_put_counted(writer->functions, bytes, size);
    put_sources(writer, code->sources);
    put_remarks(writer, code->notes, function->references);
    put_blocks(writer, function->blocks);
    writer->function_count++;
}

static uint64_t digest(const void *bytes, size_t size)
{
    g_autofree char *text = g_compute_checksum_for_data(G_CHECKSUM_MD5, bytes, size);
    text[2 * sizeof(uint64_t)] = '\0';
    return g_ascii_strtoull(text, NULL, 16);
}

GBytes *map_writer_finish(struct map_writer *writer, const struct map_values *values,
                          struct coverage_identity *identity)
{
    g_autoptr(GByteArray) plain = g_byte_array_new();
    const char *texts[] = {writer->path, writer->build_id, writer->arch->name};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        bytes_put_counted(plain, texts[i], strlen(texts[i]));
    bytes_put_uleb(plain, writer->base);
    bytes_put_uleb(plain, map_values_counter_size(values));
    bytes_put_uleb(plain, values->counter_count);
    bytes_put_uleb(plain, values->sum_count);
    g_byte_array_append(plain, values->sums->data, values->sums->len);
    bytes_put_uleb(plain, writer->function_count);
    g_byte_array_append(plain, writer->functions->data, writer->functions->len);

    size_t capacity = ZSTD_compressBound(plain->len);
    void *packed = g_malloc(capacity);
    ZSTD_CCtx *context = error_need_memory(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, packed, capacity, plain->data, plain->len);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(size))
        g_error("failed to allocate room to compress: %s", ZSTD_getErrorName(size));
    *identity = (struct coverage_identity){digest(packed, size), digest(texts[0], strlen(texts[0])),
                                           digest(texts[1], strlen(texts[1]))};
    return g_bytes_new_take(packed, size);
}
