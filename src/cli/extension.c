#include "cli/extension.h"

#include "base/error.h"

/* clang-format off */
static const char *const well_known[] = {
    ".svg", ".svgz", ".png", ".jpg", ".jpeg", ".gif", ".pdf", ".dot",
    ".html", ".htm", ".xml", ".json", ".csv", ".tsv", ".yaml", ".md", ".txt",
    ".gz", ".tgz", ".zip", ".zst", ".xz", ".bz2", ".tar",
    ".jfr", ".hprof", ".nps", ".cpuprofile", ".heapprofile", ".nettrace", ".etl", ".pstats",
    ".pftrace", ".perfetto-trace", ".otlp", "perf.data",
    ".pb", ".pprof", ".folded", ".collapsed", ".callgrind", ".speedscope", ".firefox",
    ".info", ".lcov", ".drcov", ".gcda", ".gcov", ".profraw", ".profdata", ".sancov",
};
/* clang-format on */

bool extension_check(const char *path, const char *own, const char *instead, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path ?: "", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(well_known); i++)
        if (g_str_has_suffix(lower, well_known[i]) && g_strcmp0(own, well_known[i]) != 0)
            return error_set_code(error, ERROR_USAGE, "%s would not be a %s file: %s", path,
                                  well_known[i], instead);
    return true;
}
