#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "export/export.h"
#include "import/import.h"
#include "profile/identity/identity.h"
#include "profile/merge.h"
#include "view/compare/comparison_print.h"
#include "view/compare/java_names.h"
#include "view/compare/listing_diff.h"
#include "view/sites.h"

enum {
    DEFAULT_ROWS = 20,
    DEFAULT_TOLERANCE = 3, /* percent */
};

/* Options may stand anywhere, so --vs is parsed as this operand, which keeps its place. */
#define SEPARATOR "\n--vs"

struct request {
    gboolean has_separator, json, by_shares, by_total;
    double tolerance, threshold;
    int top;
    char *output, *format_name;
    struct pager_options pager;
    struct cli_filter_options filter;
    struct cli_arguments arguments;

    const struct export_format *format;
    GArray *paths[2]; /* of strings, with NULL after them */
    char *pattern;
    struct runs sides[2];
};

static void request_clear(struct request *request)
{
    g_free(request->output);
    g_free(request->format_name);
    pager_options_clear(&request->pager);
    cli_filter_options_clear(&request->filter);
    cli_arguments_clear(&request->arguments);
    g_free(request->pattern);
    for (int side = BEFORE; side <= AFTER; side++) {
        g_clear_pointer(&request->paths[side], g_array_unref);
        g_clear_pointer(&request->sides[side].list, g_array_unref);
        profile_destroy(request->sides[side].profile);
    }
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"vs", 0, 0, G_OPTION_ARG_NONE, &request->has_separator,
         "Stands between several runs from before and several from after", NULL},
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
    for (int i = 0; i < argc && !request->has_separator && !g_str_equal(argv[i], "--"); i++)
        if ((request->has_separator = g_str_equal(argv[i], "--vs")))
            argv[i] = SEPARATOR;
    return cli_parse(command, argc, argv, options, &request->filter, &request->arguments, error) &&
           cli_limit_operands(&request->arguments, request->has_separator ? INT_MAX : 3, error) &&
           pager_options_check(&request->pager, error);
}

static void sort_operands(struct request *request)
{
    struct cli_arguments *arguments = &request->arguments;
    int count = arguments->operand_count;
    if (!request->has_separator && count == 3)
        request->pattern = g_strdup(arguments->operands[--count]);
    if (request->has_separator && count > 3 &&
        !g_str_equal(arguments->operands[count - 1], SEPARATOR) &&
        !g_str_equal(arguments->operands[count - 2], SEPARATOR))
        count -= (request->pattern = cli_take_pattern(arguments)) != NULL;
    for (int side = BEFORE; side <= AFTER; side++)
        request->paths[side] = g_array_new(true, false, sizeof(char *));
    for (int i = 0, side = BEFORE; i < count; i++) {
        bool is_separator = g_str_equal(arguments->operands[i], SEPARATOR);
        if (!is_separator)
            g_array_append_val(request->paths[side], arguments->operands[i]);
        if (is_separator || !request->has_separator)
            side = AFTER;
    }
}

/* What is wrong with the options, or NULL. */
static const char *find_fault(struct request *request)
{
    if (request->paths[BEFORE]->len == 0 || request->paths[AFTER]->len == 0)
        return "diff needs two files, BEFORE and AFTER, or several on each side of --vs";
    if (!request->has_separator && request->pattern &&
        g_str_has_suffix(request->pattern, ".jitscope"))
        return "to compare several runs, put --vs between the two sides";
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
    if (cli_overwrites_input(request->output, request->arguments.operands, NULL))
        return "-o would overwrite an input";
    return request->pattern || request->json
               ? "-o and -f write a whole comparison, with no PATTERN or --json"
               : NULL;
}

static struct profile *open_run(const struct request *request, const char *path, struct runs *runs,
                                GError **error)
{
    AUTO(profile) profile = cli_open_profile(path, &request->filter, error);
    if (!profile)
        return NULL;
    if (profile_sums(profile)->weight == 0) {
        error_set(error, "%s has no samples to compare; record for longer", path);
        return NULL;
    }
    if (!request->format)
        sites_make_leaves(profile);
    runs_note(runs, profile);
    return g_steal_pointer(&profile);
}

static bool open_side(struct request *request, int side, GError **error)
{
    const char *const *paths = (const char *const *)request->paths[side]->data;
    struct runs *runs = &request->sides[side];
    runs->list = g_array_new(false, false, sizeof(struct run));
    if (!import_check_distinct(paths, error) ||
        !(runs->profile = open_run(request, paths[0], runs, error)))
        return false;
    AUTO(merger) merger = paths[1] ? merger_create(runs->profile) : NULL;
    for (size_t i = 1; paths[i]; i++) {
        AUTO(profile) part = open_run(request, paths[i], runs, error);
        if (!part)
            return false;
        if (!merger_add(merger, part, error))
            return error_prefix(error, "%s is not like the other runs on its side", paths[i]);
    }
    return !merger || merger_finish(merger, error);
}

static bool open_profiles(struct request *request, GError **error)
{
    if (!open_side(request, BEFORE, error) || !open_side(request, AFTER, error))
        return false;
    for (int side = BEFORE; side <= AFTER; side++)
        java_names_use_dots(request->sides[side].profile);
    identity_settle_pair(request->sides[BEFORE].profile, request->sides[AFTER].profile);
    return true;
}

static char *name_runs(const GArray *paths)
{
    const char *path = g_array_index(paths, char *, 0);
    g_autofree char *first = text_printable(path, strlen(path));
    return paths->len > 1 ? g_strdup_printf("%s and %u more", first, paths->len - 1)
                          : g_strdup(first);
}

static bool export_comparison(const struct request *request, const struct comparison *comparison,
                              GError **error)
{
    json_auto_t *verdicts = comparison_page_json(comparison);
    g_autofree char *before = name_runs(request->paths[BEFORE]);
    g_autofree char *after = name_runs(request->paths[AFTER]);
    struct export_options options = {
        .baseline = request->sides[BEFORE].profile,
        .baseline_scale = comparison->per_sample[BEFORE] / comparison->per_sample[AFTER],
        .tolerance = comparison->options.tolerance,
        .run_names = {before, after},
        .verdicts = verdicts,
    };
    AUTO(output_file) file = output_file_create(request->output ?: "-", error);
    return file &&
           export_write(request->format, request->sides[AFTER].profile, &options, file, error);
}

static bool show(const struct request *request, const struct comparison *comparison, GError **error)
{
    const char *pattern = request->pattern;
    AUTO(listing_diff) diff = pattern ? listing_diff_create(comparison, pattern, error) : NULL;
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
    sort_operands(&request);
    const char *fault = find_fault(&request);
    if (fault)
        return cli_usage(command, "%s", fault);
    if (!open_profiles(&request, &error))
        return cli_fail(error);

    size_t limit = request.top != CLI_NOT_GIVEN ? request.top : request.json ? 0 : DEFAULT_ROWS;
    struct comparison_options options = {request.by_shares, request.by_total,
                                         request.tolerance / 100, limit};
    AUTO(comparison) comparison = comparison_create(request.sides, &options);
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
    .operands = "(BEFORE AFTER | BEFORE... --vs AFTER...) [PATTERN]",
    .summary = "Compare two profiles by function, or one function by instruction",
    .examples = "  jitscope diff old.jitscope new.jitscope\n"
                "  jitscope diff old.jitscope new.jitscope -o change.html\n"
                "  jitscope diff old.jitscope new.jitscope 'Matrix.multiply'\n"
                "  jitscope diff old.jitscope new.jitscope --fail-above 5\n"
                "  jitscope diff old-*.jitscope --vs new-*.jitscope --fail-above 5",
    .run = run,
};
