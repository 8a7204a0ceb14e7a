/* A large program has millions of blocks, so the document is written an element at a time. */
#include <string.h>

#include "code/signature.h"
#include "view/coverage/lines.h"
#include "view/coverage/report.h"
#include "view/json_stream.h"
#include "view/json_values.h"

json_t *coverage_json_count(uint64_t count)
{
    return count == COVERAGE_UNKNOWN ? json_null() : json_integer(count);
}

struct list {
    FILE *stream;
    const struct coverage *coverage;
    const struct coverage_module *module;
    size_t length;
};

static void add(struct list *list, json_t *element)
{
    json_write_element(list->stream, element, list->length++ == 0);
}

static json_t *list_other_pieces(const struct coverage *coverage,
                                 const struct coverage_function *function)
{
    json_t *pieces = json_array();
    FOR_EACH_PIECE(function->next, piece)
    {
        const struct profile_code *code = coverage_code(coverage, piece);
        json_array_append_new(pieces, json_pack("{s:s, s:o, s:I}", "symbol",
                                                coverage_symbol(coverage_name(coverage, piece)),
                                                "address", json_address(code->address), "size",
                                                (json_int_t)code->size));
    }
    return pieces;
}

static json_t *identify(const struct coverage *coverage, const struct coverage_function *function)
{
    const struct profile_code *code = coverage_code(coverage, function);
    const char *name = coverage_name(coverage, function)->name;
    size_t length = strlen(name);
    FOR_EACH_PIECE(function->next, piece)
    length = piece->role == COVERAGE_COLD ? length : signature_stem_length(name);
    return json_pack("{s:s%, s:o, s:I, s:s, s:o}", "name", name, length, "address",
                     json_address(code->address), "size", (json_int_t)code->size, "tier",
                     code->tier, "parts", list_other_pieces(coverage, function));
}

static void list_function(struct list *list, const struct coverage_function *function)
{
    if (function->skipped || !function->is_first)
        return;
    const struct profile_function *name = coverage_name(list->coverage, function);
    struct tallies tallies = {0};
    tallies_add_function(&tallies, function);
    json_t *object = identify(list->coverage, function);
    json_object_update_new(
        object, json_pack("{s:o, s:I, s:I, s:b, s:o, s:o}", "entries",
                          coverage_json_count(coverage_function_entries(list->module, function)),
                          "blocks_run", (json_int_t)tallies.blocks.ran, "blocks_known",
                          (json_int_t)tallies.blocks.known, "armed_late", function->is_late, "file",
                          json_text_or_null(name->file), "line", json_number_or_null(name->line)));
    add(list, object);
}

static void list_skipped(struct list *list, const struct coverage_function *function)
{
    if (!function->skipped || !function->is_first)
        return;
    json_t *object = identify(list->coverage, function);
    json_object_set_new(object, "reason", json_string(function->skipped));
    add(list, object);
}

static json_t *block_json(const struct coverage *coverage, const struct coverage_function *function,
                          const struct coverage_block *block)
{
    uint64_t address = coverage_code(coverage, function)->address + block->offset;
    json_t *object = json_pack("{s:o, s:I, s:o}", "address", json_address(address), "size",
                               (json_int_t)block->size, "count", coverage_json_count(block->count));
    if (block->is_branch) {
        json_object_set_new(object, "taken", coverage_json_count(block->taken));
        json_object_set_new(object, "not_taken", coverage_json_count(block->not_taken));
    }
    return object;
}

static void list_blocks(struct list *list, const struct coverage_function *function)
{
    FOR_EACH_IN (function->blocks, struct coverage_block, block)
        if (block->count != COVERAGE_UNKNOWN)
            add(list, block_json(list->coverage, function, block));
}

static void list_unknown_blocks(struct list *list, const struct coverage_function *function)
{
    FOR_EACH_IN (function->blocks, struct coverage_block, block)
        if (block->count == COVERAGE_UNKNOWN)
            add(list, block_json(list->coverage, function, block));
}

static void write_module(const struct coverage *coverage, const struct coverage_module *module,
                         FILE *stream)
{
    static const struct {
        const char *key;
        void (*fill)(struct list *list, const struct coverage_function *function);
    } lists[] = {{"functions", list_function},
                 {"blocks", list_blocks},
                 {"unknown_blocks", list_unknown_blocks},
                 {"skipped", list_skipped}};
    json_t *head =
        json_pack("{s:s, s:s, s:b, s:b}", "path", module->path, "build_id", module->build_id,
                  "counts", module->has_counts, "inexact", module->is_inexact);
    fputc('{', stream);
    json_dumpf(head, stream, JSON_EMBED);
    json_decref(head);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        struct list list = {stream, coverage, module, 0};
        fprintf(stream, ",\n\"%s\": [", lists[i].key);
        FOR_EACH_IN (module->functions, struct coverage_function, function)
            lists[i].fill(&list, function);
        fputc(']', stream);
    }
    fputc('}', stream);
}

static void write_files(const struct coverage *coverage, FILE *stream)
{
    struct list list = {stream, coverage, NULL, 0};
    g_autoptr(GArray) files = coverage_files(coverage);
    fputs(",\n\"files\": [", stream);
    FOR_EACH_IN (files, struct coverage_file, file) {
        json_t *lines = json_array();
        FOR_EACH_IN (file->lines, struct coverage_line, line)
            json_array_append_new(lines, json_pack("{s:I, s:o}", "line", (json_int_t)line->number,
                                                   "count", coverage_json_count(line->count)));
        add(&list, json_pack("{s:s, s:o}", "path", file->path, "lines", lines));
    }
    fputc(']', stream);
}

void coverage_report_print_json(const struct coverage_report *report, FILE *stream)
{
    const char *separator = "";
    fputs("{\"modules\": [\n", stream);
    FOR_EACH_IN (report->coverage->modules, struct coverage_module, module) {
        fputs(separator, stream);
        write_module(report->coverage, module, stream);
        separator = ",\n";
    }
    fputc(']', stream);
    if (report->view == COVERAGE_BY_FILE || report->view == COVERAGE_BY_LINE)
        write_files(report->coverage, stream);
    fputs("}\n", stream);
}
