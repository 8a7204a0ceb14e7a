#include "base/error.h"
#include "base/file.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "export/export.h"
#include "profile/summary.h"
#include "view/comparison_print.h"
#include "view/listing_diff.h"

enum {
    DEFAULT_ROWS = 20,
    DEFAULT_TOLERANCE = 3, /* percent */
};

struct request {
    gboolean json, by_shares, by_total;
    double tolerance, threshold;
    int top;
    char *output, *format_name;
    struct pager_options pager;
    struct cli_filter_options filter;
    struct cli_arguments arguments;

    const struct export_format *format;
    struct profile *profiles[2];
};

static void request_clear(struct request *request)
{
    g_free(request->output);
    g_free(request->format_name);
    pager_options_clear(&request->pager);
    cli_filter_options_clear(&request->filter);
    cli_arguments_clear(&request->arguments);
    profile_destroy(request->profiles[BEFORE]);
    profile_destroy(request->profiles[AFTER]);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"total", 0, 0, G_OPTION_ARG_NONE, &request->by_total,
         "Judge each function with what it calls", NULL},
        {"shares", 0, 0, G_OPTION_ARG_NONE, &request->by_shares,
         "Compare shares, for runs that did different amounts of work", NULL},
        {"tolerance", 0, 0, G_OPTION_ARG_DOUBLE, &request->tolerance,
         "Take smaller changes for noise, however many samples (default: 3)", "PERCENT"},
        {"fail-above", 0, 0, G_OPTION_ARG_DOUBLE, &request->threshold,
         "Exit with 1 if the program or a function is slower by more than this", "PERCENT"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &request->top,
         "Show N rows; 0 is all (default: 20, in JSON all)", "N"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Write a differential flame graph (.html) or its input (.folded)", "OUT"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &request->format_name,
         "html or folded, whatever the extension", "FORMAT"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON", NULL},
        PAGER_OPTION_ENTRIES(request->pager),
        {0},
    };
    return cli_parse(command, argc, argv, options, &request->filter, &request->arguments, error) &&
           cli_limit_operands(&request->arguments, 3, error) &&
           pager_options_check(&request->pager, error);
}

/* What is wrong with the options, or NULL. */
static const char *find_fault(struct request *request)
{
    char **operands = request->arguments.operands;
    if (request->arguments.operand_count < 2)
        return "diff needs two files, BEFORE and AFTER";
    if (!(request->tolerance >= 0) ||
        (request->threshold != CLI_NOT_GIVEN && !(request->threshold >= 0)) ||
        (request->top != CLI_NOT_GIVEN && request->top < 0))
        return "--tolerance, --fail-above and --top need a number from 0 up";
    if (!request->output && !request->format_name)
        return NULL;
    request->format = request->format_name ? export_format_named(request->format_name)
                                           : export_format_for_path(request->output);
    if (!request->format || !request->format->shows_baseline)
        return "a comparison can be written as html or folded";
    if (request->output && (file_same(request->output, operands[BEFORE]) ||
                            file_same(request->output, operands[AFTER])))
        return "-o would overwrite an input";
    return operands[2] || request->json
               ? "-o and -f write a whole comparison, with no PATTERN or --json"
               : NULL;
}

static bool open_profiles(struct request *request, GError **error)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        const char *path = request->arguments.operands[side];
        request->profiles[side] = cli_open_profile(path, &request->filter, error);
        if (!request->profiles[side])
            return false;
        if (profile_summarize(request->profiles[side]).samples == 0)
            return error_set(error, "%s has no samples to compare; record for longer", path);
    }
    return true;
}

static bool export_comparison(const struct request *request, const struct comparison *comparison,
                              GError **error)
{
    struct export_options options = {
        .baseline = request->profiles[BEFORE],
        .baseline_scale = comparison->per_sample[BEFORE] / comparison->per_sample[AFTER],
        .tolerance = comparison->options.tolerance,
    };
    AUTO(output_file) file = output_file_create(request->output ?: "-", error);
    return file && export_write(request->format, request->profiles[AFTER], &options, file, error);
}

static bool show(const struct request *request, const struct comparison *comparison, GError **error)
{
    const char *pattern = request->arguments.operands[2];
    AUTO(listing_diff) diff =
        pattern ? listing_diff_create(comparison, (const struct profile *const *)request->profiles,
                                      pattern, error)
                : NULL;
    if (pattern && !diff)
        return false;
    if (request->json) {
        comparison_print_json(stdout, comparison, diff ? listing_diff_json(diff) : NULL);
        return true;
    }
    struct ink ink = {pager_open(&request->pager), pager_wants_colour(&request->pager, stdout)};
    if (diff)
        listing_diff_print(&ink, diff);
    else
        comparison_print(&ink, comparison);
    pager_close(ink.stream);
    return true;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {
        .tolerance = DEFAULT_TOLERANCE, .threshold = CLI_NOT_GIVEN, .top = CLI_NOT_GIVEN};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);
    const char *fault = find_fault(&request);
    if (fault)
        return cli_usage(command, "%s", fault);
    if (!open_profiles(&request, &error))
        return cli_fail(error);

    size_t limit = request.top != CLI_NOT_GIVEN ? request.top : request.json ? 0 : DEFAULT_ROWS;
    struct comparison_options options = {request.by_shares, request.by_total,
                                         request.tolerance / 100, limit};
    AUTO(comparison) comparison =
        comparison_create(request.profiles[BEFORE], request.profiles[AFTER], &options);
    if (!(request.format ? export_comparison : show)(&request, comparison, &error))
        return cli_fail(error);
    const struct comparison_row *worst =
        request.threshold == CLI_NOT_GIVEN
            ? NULL
            : comparison_regression(comparison, request.threshold / 100);
    if (!worst)
        return EXIT_SUCCESS;
    fflush(stdout);
    cli_say("%s is slower (%s), by more than --fail-above %g", worst->name,
            COMPARISON_CHANGE(worst), request.threshold);
    return EXIT_FAILURE;
}

const struct command command_diff = {
    .name = "diff",
    .rank = 60,
    .operands = "BEFORE AFTER [PATTERN]",
    .summary = "Compare two profiles by function, or one function by instruction",
    .examples = "  jitscope diff old.jitscope new.jitscope\n"
                "  jitscope diff old.jitscope new.jitscope -o change.html\n"
                "  jitscope diff old.jitscope new.jitscope 'Matrix.multiply'\n"
                "  jitscope diff old.jitscope new.jitscope --fail-above 5",
    .run = run,
};
