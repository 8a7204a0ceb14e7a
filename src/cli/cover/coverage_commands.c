#include "cli/cover/coverage_commands.h"

#include "base/error.h"
#include "base/files/file.h"
#include "cli/pager.h"
#include "export/coverage/coverage_export.h"
#include "view/coverage/listing.h"
#include "view/coverage/report.h"

enum {
    DEFAULT_ROWS = 30,
};

static bool is_coverage_file(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    uint64_t magic;
    return fd >= 0 && coverage_recognize(&magic, file_read_at(fd, &magic, sizeof magic, 0));
}

bool cli_means_coverage(int argc, char **argv)
{
    bool names_file = false;
    for (int i = 1; i < argc; i++) {
        if (g_strv_contains((const char *[]){"-o", "--output", "--source-path", NULL}, argv[i - 1]))
            continue;
        if (is_coverage_file(argv[i]))
            return true;
        names_file |= g_strv_contains((const char *[]){"-", "-p", "--pid", NULL}, argv[i]) ||
                      g_str_has_suffix(argv[i], ".jitscope") || strchr(argv[i], '/') ||
                      (g_file_test(argv[i], G_FILE_TEST_IS_REGULAR) &&
                       !g_file_test(argv[i], G_FILE_TEST_IS_EXECUTABLE));
    }
    return !names_file && !g_file_test(CLI_DEFAULT_RECORDING, G_FILE_TEST_EXISTS) &&
           is_coverage_file(COVERAGE_DEFAULT_PATH);
}

static struct coverage *open_coverage(char *const *paths, int count, GError **error)
{
    AUTO(coverage) coverage = coverage_create();
    for (int i = 0; i < MAX(count, 1); i++) {
        const char *path = count ? paths[i] : COVERAGE_DEFAULT_PATH;
        g_autoptr(GBytes) content = file_read_whole(path, error);
        if (!content || !coverage_add(coverage, content, path, error))
            return NULL;
        cli_heed_owner(coverage->profile, path);
    }
    if (!coverage_solve(coverage, error))
        return NULL;
    cli_warn(coverage->profile->warnings);
    return g_steal_pointer(&coverage);
}

struct request {
    gboolean json, missed, bytes, no_source;
    char *by, *format, *output;
    char **source_paths;
    int top;
    struct pager_options pager;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_free(request->by);
    g_free(request->format);
    g_free(request->output);
    g_strfreev(request->source_paths);
    pager_options_clear(&request->pager);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, const GOptionEntry *options,
                  struct request *request, GError **error)
{
    return cli_parse(command, argc, argv, options, NULL, &request->arguments, error) &&
           cli_limit_operands(&request->arguments, G_MAXINT, error) &&
           pager_options_check(&request->pager, error);
}

static enum coverage_view view_named(const char *name)
{
    static const char *const names[] = {"module", "file", "function", "line", "branch"};
    enum coverage_view view = 0;
    while (view < COVERAGE_VIEW_COUNT && !g_str_equal(name, names[view]))
        view++;
    return view;
}

static int report_coverage(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {.top = CLI_NOT_GIVEN};
    const GOptionEntry options[] = {
        {"by", 0, 0, G_OPTION_ARG_FILENAME, &request.by,
         "module, file, function (default), line or branch", "TRAIT"},
        {"missed", 0, 0, G_OPTION_ARG_NONE, &request.missed,
         "Show only the rows in which something never ran", NULL},
        {"top", 'n', 0, G_OPTION_ARG_INT, &request.top,
         "Show N rows; 0 is all (default: 30 functions, and all of the rest)", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print everything as JSON", NULL},
        PAGER_OPTION_ENTRIES(request.pager),
        {0},
    };
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, options, &request, &error))
        return cli_fail(error);
    struct coverage_report report = {
        .view = view_named(request.by ? request.by : "function"),
        .limit = request.top != CLI_NOT_GIVEN ? request.top
                 : request.by                 ? 0
                                              : DEFAULT_ROWS,
        .only_missed = request.missed,
    };
    if (report.view == COVERAGE_VIEW_COUNT)
        return cli_usage(command,
                         "for coverage, --by takes module, file, function, line or branch");
    if (request.top != CLI_NOT_GIVEN && request.top < 0)
        return cli_usage(command, "--top needs a number from 0 up");
    AUTO(coverage) coverage =
        open_coverage(request.arguments.operands, request.arguments.operand_count, &error);
    if (!(report.coverage = coverage))
        return cli_fail(error);
    if (request.json) {
        coverage_report_print_json(&report, stdout);
        return EXIT_SUCCESS;
    }
    struct ink ink = {pager_open(&request.pager), pager_wants_colour(&request.pager, stdout)};
    coverage_report_print(&report, &ink);
    pager_close(ink.stream);
    return EXIT_SUCCESS;
}

const struct command coverage_report_command = {
    .name = "report",
    .operands = "[COVERAGE...]",
    .summary = "Show which code ran, adding up the results of all the files",
    .examples = "  jitscope report coverage.jitscope --by line --missed",
    .run = report_coverage,
};

static bool is_recording(const char *path)
{
    return !is_coverage_file(path) && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           !g_file_test(path, G_FILE_TEST_IS_EXECUTABLE);
}

static struct profile *open_samples(GPtrArray *paths, const struct coverage *coverage,
                                    GError **error)
{
    g_ptr_array_add(paths, NULL);
    AUTO(profile) profile = cli_open_profiles((char *const *)paths->pdata, NULL, error);
    bool has_counts = false;
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        has_counts |= module->has_counts;
    if (profile && !has_counts)
        error_set(error, "times need exact counts; measure the coverage with --counts");
    else if (profile && (!profile->info.requested_hz || profile->info.is_wall))
        error_set(error, "%s has no samples of CPU time alone", (const char *)paths->pdata[0]);
    return *error ? NULL : g_steal_pointer(&profile);
}

static int annotate_coverage(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    const GOptionEntry options[] = {
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.source_paths,
         "Look for source files in this folder too; may be repeated", "FOLDER"},
        {"bytes", 0, 0, G_OPTION_ARG_NONE, &request.bytes, "Show each instruction's bytes", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL},
        PAGER_OPTION_ENTRIES(request.pager),
        {0},
    };
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, options, &request, &error))
        return cli_fail(error);
    g_autoptr(GPtrArray) files = g_ptr_array_new(), recordings = g_ptr_array_new();
    const char *pattern = NULL;
    for (char **operand = request.arguments.operands; *operand; operand++) {
        if (is_recording(*operand) && (operand[1] || g_str_has_suffix(*operand, ".jitscope")))
            g_ptr_array_add(recordings, *operand);
        else if (operand[1] || is_coverage_file(*operand))
            g_ptr_array_add(files, *operand);
        else
            pattern = *operand;
    }
    AUTO(coverage) coverage = open_coverage((char *const *)files->pdata, files->len, &error);
    AUTO(profile) recording =
        coverage && recordings->len ? open_samples(recordings, coverage, &error) : NULL;
    if (!coverage || error)
        return cli_fail(error);
    AUTO(source_finder) sources =
        source_finder_create(coverage->profile, (const char *const *)request.source_paths);
    struct listing_printer printer = {
        .stream = request.json ? stdout : pager_open(&request.pager),
        .sources = sources,
        .colour = pager_wants_colour(&request.pager, stdout),
        .show_bytes = request.bytes,
    };
    bool has_shown =
        coverage_annotate(coverage, recording, pattern, request.json, &printer, &error);
    pager_close(printer.stream);
    return has_shown ? EXIT_SUCCESS : cli_fail(error);
}

const struct command coverage_annotate_command = {
    .name = "annotate",
    .operands = "[COVERAGE...] [RECORDING] [PATTERN]",
    .summary = "Show how often each instruction ran, beside its source",
    .examples = "  jitscope annotate coverage.jitscope 'parse_*'\n"
                "  jitscope annotate coverage.jitscope profile.jitscope parse",
    .run = annotate_coverage,
};

static int export_coverage(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &request.format,
         "One of " COVERAGE_FORMAT_NAMES " (default: by the extension of OUT)", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output,
         "Where to write (default: -, standard output)", "OUT"},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.source_paths,
         "Look for source files in this folder too; may be repeated", "FOLDER"},
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &request.no_source,
         "html: leave the text of source files out", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, options, &request, &error))
        return cli_fail(error);
    const struct coverage_format *format = coverage_format_find(request.format, request.output);
    if (!format)
        return cli_usage(command, "for coverage, -f takes " COVERAGE_FORMAT_NAMES);
    char **inputs = request.arguments.operands;
    if (cli_overwrites_input(request.output, inputs, COVERAGE_DEFAULT_PATH))
        return cli_usage(command, "-o %s would overwrite the input", request.output);
    AUTO(coverage) coverage = open_coverage(inputs, request.arguments.operand_count, &error);
    AUTO(output_file) file = coverage ? output_file_create(request.output ?: "-", &error) : NULL;
    struct export_options choices = {.without_source = request.no_source,
                                     .source_paths = (const char *const *)request.source_paths};
    if (!file || !coverage_export(format, coverage, &choices, file, &error))
        return cli_fail(error);
    return EXIT_SUCCESS;
}

const struct command coverage_export_command = {
    .name = "export",
    .operands = "[COVERAGE...]",
    .summary = "Write coverage as a page or for another tool, or merge several results",
    .examples = "  jitscope export coverage.jitscope -o coverage.html\n"
                "  jitscope export monday.jitscope tuesday.jitscope -o both.jitscope",
    .run = export_coverage,
};
