#include "view/coverage/report.h"

#include <inttypes.h>

#include "base/containers/search.h"
#include "base/text.h"
#include "view/coverage/lines.h"
#include "view/figure.h"

struct printer {
    const struct coverage_report *report;
    const struct coverage *coverage;
    const struct ink *ink;
    size_t rows;
};

/* Whether to print a row. */
static bool admit(struct printer *printer, bool has_miss)
{
    if (printer->report->only_missed && !has_miss)
        return false;
    return ++printer->rows <= printer->report->limit || !printer->report->limit;
}

static bool has_miss(struct tally tally)
{
    return tally.ran < tally.known;
}

static void print_caveats(const struct ink *ink, const struct tallies *tallies)
{
    if (tallies->skipped)
        ink_print(ink, INK_DOUBT, "    unknown: %s skipped; --json says why\n",
                  FIGURE_PLURAL(tallies->skipped, "function was", "functions were"));
    if (tallies->late)
        ink_print(ink, INK_DOUBT, "    %s may have run before the probes were in place\n",
                  FIGURE_PLURAL(tallies->late, "function", "functions"));
}

static void print_modules(const struct printer *printer)
{
    ink_print(printer->ink, INK_FAINT, "%22s %24s %24s  module\n", "functions", "blocks",
              "branch ways");
    FOR_EACH_IN (printer->coverage->modules, struct coverage_module, module) {
        struct tallies tallies = tallies_of_module(module);
        ink_print(printer->ink, INK_PLAIN, "%22s %24s %24s  %s\n", TALLY_TEXT(tallies.functions),
                  TALLY_TEXT(tallies.blocks), TALLY_TEXT(tallies.ways), module->path);
        print_caveats(printer->ink, &tallies);
    }
}

struct function_row {
    const struct coverage_module *module;
    const struct coverage_function *function;
    uint64_t weight;
};

static int heaviest_first(const void *a, const void *b)
{
    const struct function_row *left = a, *right = b;
    return COMPARE(right->weight, left->weight);
}

static GArray *rank_functions(const struct coverage *coverage)
{
    GArray *rows = g_array_new(false, false, sizeof(struct function_row));
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        FOR_EACH_IN (module->functions, struct coverage_function, function) {
            if (!function->is_first)
                continue;
            struct tallies tallies = {0};
            tallies_add_function(&tallies, function);
            uint64_t count = coverage_function_count(module, function);
            struct function_row row = {module, function, count == 0};
            if (coverage_ran(count))
                row.weight = 1 + (module->has_counts ? count : tallies.blocks.ran);
            g_array_append_val(rows, row);
        }
    }
    g_array_sort(rows, heaviest_first);
    return rows;
}

static void print_functions(struct printer *printer)
{
    ink_print(printer->ink, INK_FAINT, "\n%15s %18s %18s  function\n", "entries", "blocks",
              "branch ways");
    g_autoptr(GArray) rows = rank_functions(printer->coverage);
    FOR_EACH_IN (rows, struct function_row, row) {
        struct tallies tallies = {0};
        tallies_add_function(&tallies, row->function);
        if (!admit(printer, has_miss(tallies.functions) || has_miss(tallies.blocks) ||
                                has_miss(tallies.ways)))
            continue;
        const struct profile_code *code = coverage_code(printer->coverage, row->function);
        ink_print(printer->ink, INK_PLAIN, "%15s %18s %18s  %s",
                  COVERAGE_COUNT(coverage_function_entries(row->module, row->function),
                                 row->module->has_counts),
                  TALLY_TEXT(tallies.blocks), TALLY_TEXT(tallies.ways),
                  coverage_name(printer->coverage, row->function)->label);
        if (code->kind != CODE_NATIVE)
            ink_print(printer->ink, INK_FAINT, "  [%s]", code->tier);
        if (row->function->skipped)
            ink_print(printer->ink, INK_DOUBT, "  (%s)", row->function->skipped);
        fputc('\n', printer->ink->stream);
    }
}

static void print_branch(struct printer *printer, const struct coverage_module *module,
                         const struct coverage_function *function,
                         const struct coverage_block *block)
{
    const struct profile_source *source =
        coverage_branch_source(printer->coverage, function, block);
    ink_print(printer->ink, INK_PLAIN, "%15s %15s  %#-14" PRIx64 "  %s",
              COVERAGE_COUNT(block->taken, module->has_counts),
              COVERAGE_COUNT(block->not_taken, module->has_counts),
              coverage_code(printer->coverage, function)->address + block->offset,
              coverage_name(printer->coverage, function)->label);
    if (source->line)
        ink_print(printer->ink, INK_FAINT, "  %s:%u", source->file, source->line);
    fputc('\n', printer->ink->stream);
}

static void print_branches(struct printer *printer)
{
    ink_print(printer->ink, INK_FAINT, "\n%15s %15s  %-14s  function\n", "taken", "not taken",
              "block");
    g_autoptr(GArray) rows = rank_functions(printer->coverage);
    FOR_EACH_IN (rows, struct function_row, row)
        FOR_EACH_PIECE(row->function, piece)
    FOR_EACH_IN (piece->blocks, struct coverage_block, block)
        if (block->is_branch && admit(printer, !block->taken || !block->not_taken))
            print_branch(printer, row->module, piece, block);
}

static void print_sources(struct printer *printer, bool by_line)
{
    g_autoptr(GArray) files = coverage_files(printer->coverage);
    bool has_counts = coverage_has_counts(printer->coverage);
    if (files->len == 0)
        ink_print(printer->ink, INK_DOUBT,
                  "\nNo lines are known: build with -g, or install the "
                  "debug package, and cover it again.\n");
    else if (by_line)
        ink_print(printer->ink, INK_FAINT, "\n%15s  line\n", "runs");
    else
        ink_print(printer->ink, INK_FAINT, "\n%22s %18s %22s  file\n", "lines", "functions",
                  "branch ways");
    FOR_EACH_IN (files, struct coverage_file, file) {
        if (!by_line && admit(printer, has_miss(file->line_tally) || has_miss(file->way_tally)))
            ink_print(printer->ink, INK_PLAIN, "%22s %18s %22s  %s\n", TALLY_TEXT(file->line_tally),
                      TALLY_TEXT(file->function_tally), TALLY_TEXT(file->way_tally), file->path);
        FOR_EACH_IN (file->lines, struct coverage_line, line)
            if (by_line && admit(printer, line->count == 0))
                ink_print(printer->ink, INK_PLAIN, "%15s  %s:%u\n",
                          COVERAGE_COUNT(line->count, has_counts), file->path, line->number);
    }
}

void coverage_report_print(const struct coverage_report *report, const struct ink *ink)
{
    struct printer printer = {report, report->coverage, ink, 0};
    print_modules(&printer);
    if (report->view == COVERAGE_BY_FUNCTION)
        print_functions(&printer);
    else if (report->view == COVERAGE_BY_BRANCH)
        print_branches(&printer);
    else if (report->view != COVERAGE_BY_MODULE)
        print_sources(&printer, report->view == COVERAGE_BY_LINE);
    if (report->limit && printer.rows > report->limit)
        ink_print(ink, INK_FAINT, "... and %s more; -n 0 shows all\n",
                  TEXT_COUNT(printer.rows - report->limit));
}
