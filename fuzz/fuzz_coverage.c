/* A coverage file. */
#include "export/coverage/coverage_export.h"
#include "support.h"
#include "view/coverage/listing.h"
#include "view/coverage/report.h"

static void show(const struct coverage *coverage, FILE *sink)
{
    for (enum coverage_view view = 0; view < COVERAGE_VIEW_COUNT; view++)
        coverage_report_print(&(struct coverage_report){coverage, .view = view},
                              &(struct ink){.stream = sink});
    coverage_report_print_json(&(struct coverage_report){coverage, .view = COVERAGE_BY_LINE}, sink);

    AUTO(source_finder) sources = source_finder_create(coverage->profile, NULL);
    coverage_annotate(coverage, NULL, NULL, true,
                      &(struct listing_printer){.stream = sink, .sources = sources}, NULL);

    g_auto(GStrv) names = g_strsplit(COVERAGE_FORMAT_NAMES, ", ", 0);
    for (char **name = names; *name; name++)
        coverage_format_find(*name, NULL)->write(coverage, &(struct export_options){0}, sink, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) content = g_bytes_new(data, size);
    AUTO(coverage) coverage = coverage_create();
    if (coverage_add(coverage, content, "input", NULL) && coverage_solve(coverage, NULL)) {
        FILE *sink = fuzz_sink();
        show(coverage, sink);
        fclose(sink);
    }
    return 0;
}
