/* One page without scripts: modules, then source files and functions that fold open. */
#include <stdlib.h>

#include "base/error.h"
#include "export/coverage/coverage_export.h"
#include "export/page.h"
#include "view/coverage/lines.h"
#include "view/coverage/listing.h"

extern const char coverage_page_styles[];

/* Functions beyond this much code are listed without their instructions. */
enum {
    MOST_LISTED_BYTES = 256 << 10
};

struct page {
    const struct coverage *coverage;
    struct source_finder *sources;
    bool without_source;
    FILE *stream;
    uint64_t listed_bytes;
};

/* Strings are escaped. */
G_GNUC_PRINTF(2, 3) static void put(const struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, page->stream);
}

static void put_tally(const struct page *page, struct tally tally)
{
    put(page, "<span class=tally>%s <meter value=%.3f></meter></span>", TALLY_TEXT(tally),
        tally.known ? (double)tally.ran / tally.known : 0);
}

static void put_heading(const struct page *page, const char *title, const char *first,
                        const char *second, const char *third)
{
    put(page,
        "<div class=\"row "
        "heading\"><h2>%s</h2><span>%s</span><span>%s</span><span>%s</span></div>\n",
        title, first, second, third);
}

static const char *class_of(uint64_t count)
{
    return coverage_ran(count) ? "ran" : count ? "unknown" : "never";
}

static void put_modules(const struct page *page)
{
    put_heading(page, "Modules", "functions", "blocks", "branch ways");
    FOR_EACH_IN (page->coverage->modules, struct coverage_module, module) {
        struct tallies tallies = tallies_of_module(module);
        put(page, "<div class=row><code>%s</code>", module->path);
        put_tally(page, tallies.functions);
        put_tally(page, tallies.blocks);
        put_tally(page, tallies.ways);
        fputs("</div>\n", page->stream);
        if (tallies.skipped)
            put(page, "<p class=doubt>Skipped, and so unknown: %s</p>",
                COVERAGE_COUNT(tallies.skipped, true));
        if (tallies.late)
            put(page, "<p class=doubt>May have run before their probes were in place: %s</p>",
                COVERAGE_COUNT(tallies.late, true));
    }
    const GPtrArray *warnings = page->coverage->profile->warnings;
    for (size_t i = 0; i < warnings->len; i++)
        put(page, "<p class=doubt>%s</p>", (const char *)warnings->pdata[i]);
}

static bool has_missed_way(const struct coverage_line *line)
{
    for (size_t i = 0; line->branches && i < line->branches->len; i++) {
        const struct coverage_block *branch = line->branches->pdata[i];
        if (!branch->taken || !branch->not_taken)
            return true;
    }
    return false;
}

static void put_line(const struct page *page, const struct source_text *source, uint32_t number,
                     const struct coverage_line *line)
{
    g_autofree char *text = source ? source_text_line(source, number) : NULL;
    bool is_partial = line && coverage_ran(line->count) && has_missed_way(line);
    put(page, "<div class=\"%s\">%6u %14s %c  %s</div>",
        is_partial ? "partly"
        : line     ? class_of(line->count)
                   : "",
        number, line ? COVERAGE_COUNT(line->count, coverage_has_counts(page->coverage)) : "",
        is_partial ? '*' : ' ', text ? text : "");
}

static void put_file(const struct page *page, const struct coverage_file *file)
{
    put(page, "<details><summary class=row><code>%s</code>", file->path);
    put_tally(page, file->function_tally);
    put_tally(page, file->line_tally);
    put_tally(page, file->way_tally);
    fputs("</summary><pre>", page->stream);
    const struct source_text *source =
        page->without_source ? NULL : source_finder_get(page->sources, file->path);
    uint32_t next = 1, count = source ? source->line_count : 0;
    FOR_EACH_IN (file->lines, struct coverage_line, line) {
        for (; next < line->number && next <= count; next++)
            put_line(page, source, next, NULL);
        put_line(page, source, line->number, line);
        next = line->number + 1;
    }
    for (; next && next <= count; next++)
        put_line(page, source, next, NULL);
    fputs("</pre></details>\n", page->stream);
}

static void put_listing(const struct page *page, const struct coverage_listing *subject)
{
    char *text = NULL;
    size_t size;
    FILE *stream = error_need_memory(open_memstream(&text, &size));
    coverage_listing_print(subject, (struct listing_printer){.stream = stream,
                                                             .sources = page->sources,
                                                             .without_text = page->without_source});
    fclose(stream);
    g_auto(GStrv) rows = g_strsplit(text, "\n", 0);
    free(text);
    fputs("<pre>", page->stream);
    if (*coverage_listing_suffix(subject))
        put(page, "<div class=muted>%s</div>", coverage_listing_suffix(subject));
    for (char **row = rows; *row; row++) {
        bool never_ran = g_str_has_prefix(*row + strspn(*row, " "), "never ");
        put(page, "<div%s>%s</div>", never_ran ? " class=never" : "", *row);
    }
    fputs("</pre>", page->stream);
}

static void put_function(struct page *page, const struct coverage_listing *subject)
{
    const struct coverage_function *function = subject->function;
    const struct profile_code *code = coverage_code(page->coverage, function);
    uint64_t count = coverage_function_count(subject->module, function), size = 0;
    FOR_EACH_PIECE(function, piece)
    size += coverage_code(page->coverage, piece)->size;
    bool is_listed = coverage_ran(count) && page->listed_bytes + size <= MOST_LISTED_BYTES;
    struct tallies tallies = {0};
    tallies_add_function(&tallies, function);
    fputs(is_listed ? "<details><summary class=row>" : "<div class=row>", page->stream);
    put(page, "<span><code>%s</code> <span class=muted>%s %s</span></span><span class=%s>%s</span>",
        coverage_name(page->coverage, function)->label, code->kind == CODE_NATIVE ? "" : code->tier,
        function->skipped ? function->skipped : "", class_of(count),
        COVERAGE_COUNT(count, subject->module->has_counts));
    put_tally(page, tallies.blocks);
    put_tally(page, tallies.ways);
    fputs(is_listed ? "</summary>" : "</div>\n", page->stream);
    if (is_listed) {
        page->listed_bytes += size;
        FOR_EACH_PIECE(function, piece)
        put_listing(page, &(struct coverage_listing){subject->coverage, subject->index,
                                                     subject->module, .function = piece});
        fputs("</details>\n", page->stream);
    }
}

static bool write_page(const struct coverage *coverage, const struct export_options *options,
                       FILE *stream, G_GNUC_UNUSED GError **error)
{
    AUTO(source_finder) sources = source_finder_create(coverage->profile, options->source_paths);
    AUTO(listing_index) index = listing_index_create(coverage->profile);
    struct page page = {coverage, sources, options->without_source, stream, 0};
    page_begin(&(struct page_parts){"Coverage", .styles = coverage_page_styles}, stream);
    fputs("<main class=coverage><h1>Coverage</h1>\n", stream);
    put_modules(&page);
    g_autoptr(GArray) files = coverage_files(coverage);
    if (files->len)
        put_heading(&page, "Files (* marks a line with a way never taken)", "functions", "lines",
                    "branch ways");
    FOR_EACH_IN (files, struct coverage_file, file)
        put_file(&page, file);
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        g_autofree char *title = g_strconcat("Functions of ", module->path, NULL);
        put_heading(&page, title, "entries", "blocks", "branch ways");
        FOR_EACH_IN (module->functions, struct coverage_function, function)
            if (function->is_first)
                put_function(&page, &(struct coverage_listing){coverage, index, module,
                                                               .function = function});
    }
    fputs("</main></html>\n", stream);
    return true;
}

const struct coverage_format coverage_html = {"html", {".html", ".htm"}, write_page, PACKING_TEXT};
