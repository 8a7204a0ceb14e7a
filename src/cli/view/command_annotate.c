#include "cli/cli.h"
#include "cli/cover/coverage_commands.h"
#include "cli/pager.h"
#include "view/explain/words.h"
#include "view/listing/annotate.h"
#include "view/sites.h"

enum {
    DEFAULT_REGIONS = 5,
};

struct request {
    gboolean json, bytes, hot;
    int top;
    char **source_paths;
    struct pager_options pager;
    struct cli_filter_options filter;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_strfreev(request->source_paths);
    pager_options_clear(&request->pager);
    cli_filter_options_clear(&request->filter);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"hot", 0, 0, G_OPTION_ARG_NONE, &request->hot,
         "Show only the hot regions of the functions that match", NULL},
        {"top", 'n', 0, G_OPTION_ARG_INT, &request->top, "Show at most N regions (default: 5)",
         "N"},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->source_paths,
         "Look for source files in this folder too; may be repeated", "FOLDER"},
        {"bytes", 0, 0, G_OPTION_ARG_NONE, &request->bytes, "Show each instruction's bytes", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON", NULL},
        PAGER_OPTION_ENTRIES(request->pager),
        {0},
    };
    return cli_parse(command, argc, argv, options, &request->filter, &request->arguments, error) &&
           cli_limit_operands(&request->arguments, INT_MAX, error) &&
           pager_options_check(&request->pager, error);
}

static void show(const struct annotation *annotation, const struct request *request)
{
    const char *const *folders = (const char *const *)request->source_paths;
    AUTO(source_finder) sources = source_finder_create(annotation->profile, folders);
    struct listing_printer printer = {
        .stream = request->json ? stdout : pager_open(&request->pager),
        .sources = sources,
        .colour = pager_wants_colour(&request->pager, stdout),
        .show_bytes = request->bytes,
    };
    if (request->json)
        annotation_print_json(annotation, &printer);
    else
        annotation_print(annotation, &printer);
    pager_close(printer.stream);
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {.top = CLI_NOT_GIVEN};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);
    if (request.top != CLI_NOT_GIVEN && request.top < 1)
        return cli_usage(command, "--top needs a number from 1 up");

    g_autofree char *pattern = cli_take_pattern(&request.arguments);
    struct annotate_options options = {.pattern = pattern, .tier = request.filter.tier};
    if (request.top != CLI_NOT_GIVEN || request.hot || !options.pattern)
        options.region_limit = request.top == CLI_NOT_GIVEN ? DEFAULT_REGIONS : request.top;

    /* The tier chooses code. Its calls have samples of every tier. */
    struct cli_filter_options filter = request.filter;
    filter.tier = NULL;
    AUTO(profile) profile = cli_open_profiles(request.arguments.operands, &filter, &error);
    if (profile) {
        sites_make_leaves(profile);
        findings_add_comments(profile);
    }
    AUTO(annotation) annotation = profile ? annotation_create(profile, &options, &error) : NULL;
    if (!annotation)
        return cli_fail(error);
    show(annotation, &request);
    return EXIT_SUCCESS;
}

const struct command command_annotate = {
    .name = "annotate",
    .rank = 40,
    .operands = "[FILE...] [PATTERN]",
    .summary = "Show the hot instructions beside their source",
    .examples = "  jitscope annotate\n"
                "  jitscope annotate profile.jitscope 'java.util.HashMap.*' --tier C2\n"
                "  jitscope annotate parse --hot --source-path ~/project\n"
                "  jitscope annotate coverage.jitscope --help",
    .run = run,
    .on_coverage = &coverage_annotate_command,
};
