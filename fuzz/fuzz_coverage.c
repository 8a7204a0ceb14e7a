/* A coverage file. */
#include "export/coverage_export.h"
#include "support.h"
#include "view/coverage_report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) content = g_bytes_new(data, size);
    AUTO(coverage) coverage = coverage_create();
    if (!coverage_add(coverage, content, "input", NULL) || !coverage_solve(coverage, NULL))
        return 0;
    FILE *sink = fuzz_sink();
    for (enum coverage_view view = 0; view < COVERAGE_VIEW_COUNT; view++)
        coverage_report_print(&(struct coverage_report){coverage, .view = view},
                              &(struct ink){.stream = sink});
    coverage_lcov.write(coverage, &(struct export_options){0}, sink, NULL);
    coverage_drcov.write(coverage, &(struct export_options){0}, sink, NULL);
    fclose(sink);
    return 0;
}
