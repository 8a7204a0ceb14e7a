/* One page: modules, then source files and functions that fold open. */
#include "export/coverage/coverage_export.h"
#include "export/coverage/page_listings.h"
#include "export/page.h"
#include "view/coverage/lines.h"

extern const char coverage_page_styles[], coverage_page_body[], coverage_page_script[];

struct page {
    const struct coverage *coverage;
    struct source_finder *sources;
    bool without_source;
    FILE *stream;
    struct page_listings *listings;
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
    put(page, "<span class=tally data-missed=%u>%s <meter value=%.3f></meter></span>",
        (unsigned)(tally.known - tally.ran), TALLY_TEXT(tally),
        tally.known ? (double)tally.ran / tally.known : 0);
}

/* Its headings sort the rows that follow, up to end_section(). */
static void begin_section(const struct page *page, const char *title, const char *first,
                          const char *second, const char *third)
{
    put(page,
        "<section><div class=\"row heading\"><h2><button>%s</button></h2><button>%s</button>"
        "<button>%s</button><button>%s</button></div><div class=entries>\n",
        title, first, second, third);
}

static void end_section(const struct page *page)
{
    fputs("</div></section>\n", page->stream);
}

static const char *class_of(uint64_t count)
{
    return coverage_ran(count) ? "ran" : count ? "unknown" : "never";
}

static void put_modules(const struct page *page)
{
    begin_section(page, "Modules", "functions", "blocks", "branch ways");
    FOR_EACH_IN (page->coverage->modules, struct coverage_module, module) {
        struct tallies tallies = tallies_of_module(module);
        put(page, "<div><div class=row><code>%s</code>", module->path);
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
        fputs("</div>", page->stream);
    }
    end_section(page);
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

static void put_function(const struct page *page, const struct coverage_listing *subject)
{
    const struct coverage_function *function = subject->function;
    const struct profile_code *code = coverage_code(page->coverage, function);
    uint64_t count = coverage_function_count(subject->module, function);
    struct tallies tallies = {0};
    tallies_add_function(&tallies, function);
    put(page, "<details data-listing=%u><summary class=row>",
        page_listings_add(page->listings, subject));
    put(page, "<span><code>%s</code> <span class=muted>%s %s</span></span><span class=%s>%s</span>",
        coverage_name(page->coverage, function)->label, code->kind == CODE_NATIVE ? "" : code->tier,
        function->skipped ? function->skipped : "", class_of(count),
        COVERAGE_COUNT(count, subject->module->has_counts));
    put_tally(page, tallies.blocks);
    put_tally(page, tallies.ways);
    fputs("</summary></details>\n", page->stream);
}

static bool write_page(const struct coverage *coverage, const struct export_options *options,
                       FILE *stream, GError **error)
{
    AUTO(source_finder) sources = source_finder_create(coverage->profile, options->source_paths);
    AUTO(listing_index) index = listing_index_create(coverage->profile);
    AUTO(page_listings) listings = page_listings_create(
        (struct listing_printer){.sources = sources, .without_text = options->without_source});
    struct page page = {coverage, sources, options->without_source, stream, listings};
    page_begin(&(struct page_parts){"Coverage", coverage_page_styles, coverage_page_body,
                                    coverage_page_script},
               stream);
    fputs("<main class=coverage>\n", stream);
    put_modules(&page);
    g_autoptr(GArray) files = coverage_files(coverage);
    begin_section(&page, "Files", "functions", "lines", "branch ways");
    FOR_EACH_IN (files, struct coverage_file, file)
        put_file(&page, file);
    end_section(&page);
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        g_autofree char *title = g_strconcat("Functions of ", module->path, NULL);
        begin_section(&page, title, "entries", "blocks", "branch ways");
        FOR_EACH_IN (module->functions, struct coverage_function, function)
            if (function->is_first)
                put_function(&page, &(struct coverage_listing){coverage, index, module,
                                                               .function = function});
        end_section(&page);
    }
    fputs("</main>\n", stream);
    return page_listings_write(listings, stream, error);
}

const struct coverage_format coverage_html = {"html", {".html", ".htm"}, write_page, PACKING_TEXT};
