#include "cli/cli.h"
#include "cli/cover/coverage_commands.h"
#include "cli/pager.h"
#include "profile/streams.h"
#include "view/activity/own_frames.h"
#include "view/report/holders.h"
#include "view/report/overview.h"
#include "view/report/table.h"
#include "view/report/tree.h"
#include "view/sites.h"
#include "view/summary/info.h"

enum {
    DEFAULT_ROWS = 30,
    SITE_ROWS = 15, /* with classes and holders below them */
    CLASS_ROWS = 8,
};

#define DEFAULT_LEAST_PERCENT 0.5
#define TRAITS "function, line, tier, module, class, package, activity, thread, pool or process"

struct request {
    gboolean json, tree, all_frames;
    char **inputs;
    char *by, *sort, *callers, *callees;
    int top, depth;
    double least_percent;
    struct pager_options pager;
    struct cli_filter_options filter;
    struct cli_arguments arguments;

    enum breakdown_trait trait;
};

static void request_clear(struct request *request)
{
    g_strfreev(request->inputs);
    g_free(request->by);
    g_free(request->sort);
    g_free(request->callers);
    g_free(request->callees);
    pager_options_clear(&request->pager);
    cli_filter_options_clear(&request->filter);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"by", 0, 0, G_OPTION_ARG_FILENAME, &request->by, "Sum by " TRAITS, "TRAIT"},
        {"all-frames", 0, 0, G_OPTION_ARG_NONE, &request->all_frames,
         "List the runtime's functions too, as JSON and the other views do", NULL},
        {"sort", 0, 0, G_OPTION_ARG_FILENAME, &request->sort, "self (default) or total", "COLUMN"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &request->top,
         "Show N rows; 0 is all (default: 30, in JSON all)", "N"},
        {"tree", 0, 0, G_OPTION_ARG_NONE, &request->tree, "Show the call tree", NULL},
        {"callers", 0, 0, G_OPTION_ARG_FILENAME, &request->callers,
         "Show what calls the functions that match", "PATTERN"},
        {"callees", 0, 0, G_OPTION_ARG_FILENAME, &request->callees,
         "Show what the functions that match call", "PATTERN"},
        {"min", 0, 0, G_OPTION_ARG_DOUBLE, &request->least_percent,
         "Leave smaller branches out of a tree (default: 0.5, in JSON 0)", "PERCENT"},
        {"depth", 0, 0, G_OPTION_ARG_INT, &request->depth, "Cut a tree at N frames", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON", NULL},
        {"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->inputs,
         "Read this file, as an operand does", "FILE"},
        {"stdio", 0, 0, G_OPTION_ARG_NONE, &request->pager.no_pager, "The same as --no-pager",
         NULL},
        PAGER_OPTION_ENTRIES(request->pager),
        {0},
    };
    if (!cli_parse(command, argc, argv, options, &request->filter, &request->arguments, error))
        return false;
    cli_add_operands(&request->arguments, request->inputs);
    return cli_limit_operands(&request->arguments, INT_MAX, error) &&
           pager_options_check(&request->pager, error);
}

static bool wants_tree(const struct request *request)
{
    return request->tree || request->callers || request->callees;
}

static enum breakdown_trait trait_named(const char *name)
{
    enum breakdown_trait trait = BREAKDOWN_FUNCTION;
    while (name && trait < BREAKDOWN_TRAIT_COUNT && !g_str_equal(name, breakdown_trait_name(trait)))
        trait++;
    return trait;
}

/* What is wrong with the options, or NULL. */
static const char *find_fault(const struct request *request)
{
    bool has_least = request->least_percent != CLI_NOT_GIVEN;
    if (request->trait == BREAKDOWN_TRAIT_COUNT)
        return "--by takes " TRAITS;
    if (request->sort && !g_strv_contains((const char *[]){"self", "total", NULL}, request->sort))
        return "--sort takes self or total";
    if ((request->top != CLI_NOT_GIVEN && request->top < 0) || request->depth < 0)
        return "--top and --depth need a number from 0 up";
    if (has_least && !(request->least_percent >= 0 && request->least_percent <= 100))
        return "--min needs a percentage from 0 to 100";
    if (request->all_frames && request->filter.is_own)
        return "choose one of --own and --all-frames";
    if (request->callers && request->callees)
        return "choose one of --callers and --callees";
    if (!wants_tree(request))
        return has_least || request->depth ? "--min and --depth shape a tree; add --tree" : NULL;
    if (request->sort || request->top != CLI_NOT_GIVEN)
        return "--sort and --top shape a table; a tree takes --min and --depth";
    if (request->trait != BREAKDOWN_FUNCTION && request->trait != BREAKDOWN_THREAD)
        return "a tree can be split only --by thread";
    return NULL;
}

static struct ink start_page(const struct request *request, const struct profile *profile)
{
    struct ink ink = {pager_open(&request->pager), pager_wants_colour(&request->pager, stdout)};
    info_print_brief(&ink, profile);
    fputc('\n', ink.stream);
    return ink;
}

static struct breakdown *sum_up(const struct request *request, struct profile *profile)
{
    if (request->trait != BREAKDOWN_CLASS)
        sites_make_leaves(profile);
    bool by_total = g_strcmp0(request->sort, "total") == 0;
    bool groups_pools =
        request->trait == BREAKDOWN_THREAD && !request->json && !request->filter.thread;
    return breakdown_create(profile, groups_pools ? BREAKDOWN_POOL : request->trait,
                            by_total ? BREAKDOWN_BY_TOTAL : BREAKDOWN_BY_SELF);
}

/* A filter would select holders by their own thread or tier, and not by their waiters'. */
static GPtrArray *find_holders(const struct request *request, const struct profile *profile)
{
    return request->by || request->filter.thread || request->filter.tier ? NULL
                                                                         : holders_find(profile);
}

static void show_table_json(const struct request *request, struct profile *profile)
{
    g_autoptr(GPtrArray) holders = find_holders(request, profile);
    AUTO(breakdown) breakdown = sum_up(request, profile);
    report_table_print_json(stdout, profile, breakdown,
                            request->top != CLI_NOT_GIVEN ? request->top : 0,
                            json_pack("{so*}", "holders", holders ? holders_json(holders) : NULL));
}

/* Callers that are no site themselves would fill the table. */
static int count_sites(const struct breakdown *breakdown)
{
    int count = 0;
    for (size_t i = 0; i < breakdown->rows->len; i++)
        count += breakdown->order != BREAKDOWN_BY_SELF || breakdown_row(breakdown, i)->self;
    return CLAMP(count, 1, SITE_ROWS);
}

static void show_overview(const struct request *request, struct profile *profile)
{
    struct ink ink = start_page(request, profile);
    AUTO(activities) activities = activities_create(profile);
    overview_print_activities(&ink, profile, activities);
    fputc('\n', ink.stream);
    bool is_folded = activities->has_runtime && !request->all_frames && !request->filter.is_own;
    if (is_folded)
        own_frames_keep(profile, g_steal_pointer(&activities));
    AUTO(breakdown) breakdown = sum_up(request, profile);
    if (is_folded) {
        overview_keep_functions(profile, breakdown);
        ink_print(&ink, INK_FAINT,
                  "The program's own functions, with the helpers that they call%s; --all-frames "
                  "lists every frame.\n",
                  profile->info.is_wall ? ", and without idle time" : "");
    }
    report_table_print(&ink, profile, breakdown,
                       request->top != CLI_NOT_GIVEN ? request->top : DEFAULT_ROWS);
    pager_close(ink.stream);
}

static void show_table(const struct request *request, struct profile *profile)
{
    struct ink ink = start_page(request, profile);
    g_autoptr(GPtrArray) holders = find_holders(request, profile);
    AUTO(breakdown) classes = profile_chosen_stream(profile) && !request->by
                                  ? breakdown_create(profile, BREAKDOWN_CLASS, BREAKDOWN_BY_SELF)
                                  : NULL;
    AUTO(breakdown) breakdown = sum_up(request, profile);
    report_table_print(&ink, profile, breakdown,
                       request->top != CLI_NOT_GIVEN ? request->top
                       : classes                     ? count_sites(breakdown)
                                                     : DEFAULT_ROWS);
    if (classes && classes->samples) {
        fputc('\n', ink.stream);
        report_table_print(&ink, profile, classes,
                           request->top != CLI_NOT_GIVEN ? request->top : CLASS_ROWS);
    }
    if (holders)
        holders_print(&ink, holders);
    pager_close(ink.stream);
}

static bool show_tree(const struct request *request, const struct profile *profile, GError **error)
{
    struct report_tree_options options = {
        .kind = request->callers   ? REPORT_TREE_CALLERS
                : request->callees ? REPORT_TREE_CALLEES
                                   : REPORT_TREE_WHOLE,
        .pattern = request->callers ?: request->callees,
        .thread_roots = request->trait == BREAKDOWN_THREAD,
        .least_percent = request->least_percent,
        .depth = request->depth,
    };
    if (request->least_percent == CLI_NOT_GIVEN)
        options.least_percent = request->json ? 0 : DEFAULT_LEAST_PERCENT;
    AUTO(report_tree) tree = report_tree_create(profile, &options, error);
    if (!tree)
        return false;
    if (request->json) {
        report_tree_print_json(stdout, tree);
    } else {
        struct ink ink = start_page(request, profile);
        report_tree_print(&ink, tree);
        pager_close(ink.stream);
    }
    return true;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {.top = CLI_NOT_GIVEN, .least_percent = CLI_NOT_GIVEN};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);
    request.trait = trait_named(request.by);
    if (find_fault(&request))
        return cli_usage(command, "%s", find_fault(&request));

    AUTO(profile) profile = cli_open_profiles(request.arguments.operands, &request.filter, &error);
    if (!profile)
        return cli_fail(error);
    if (!wants_tree(&request) && !request.json && !request.by && !profile_chosen_stream(profile) &&
        profile_sums(profile)->weight > 0)
        show_overview(&request, profile);
    else if (!wants_tree(&request))
        (request.json ? show_table_json : show_table)(&request, profile);
    else if (!show_tree(&request, profile, &error))
        return cli_fail(error);
    return EXIT_SUCCESS;
}

const struct command command_report = {
    .name = "report",
    .rank = 30,
    .operands = "[FILE...]",
    .summary = "Show the hot functions, the call tree, or who calls a function",
    .examples = "  jitscope report\n"
                "  jitscope report profile.jitscope --tree --thread main --time 2-\n"
                "  jitscope report --callers 'java.util.HashMap.*'\n"
                "  jitscope report --by package --own\n"
                "  jitscope report --event alloc --by class\n"
                "  jitscope report coverage.jitscope --help",
    .run = run,
    .on_coverage = &coverage_report_command,
};
