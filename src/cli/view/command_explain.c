#include <glib/gstdio.h>
#include <signal.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/pager.h"
#include "export/export.h"
#include "profile/focus.h"
#include "view/explain/print.h"

#define DEFAULT_DURATION "10"

struct request {
    gboolean json;
    char *pid, *duration, *output;
    struct pager_options pager;
    struct cli_filter_options filter;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_free(request->pid);
    g_free(request->duration);
    g_free(request->output);
    pager_options_clear(&request->pager);
    cli_filter_options_clear(&request->filter);
    cli_arguments_clear(&request->arguments);
}

static bool records(const struct request *request)
{
    return request->pid || request->arguments.launch;
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &request->pid, "First record this process", "PID"},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &request->duration,
         "Record for this long (default with -p: " DEFAULT_DURATION ")", "SECONDS"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Where to keep that recording (default: " CLI_DEFAULT_RECORDING ")", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON", NULL},
        PAGER_OPTION_ENTRIES(request->pager),
        {0},
    };
    if (!cli_parse(command, argc, argv, options, &request->filter, &request->arguments, error) ||
        !pager_options_check(&request->pager, error))
        return false;
    if (!records(request) && (request->duration || request->output))
        return error_set_code(error, ERROR_USAGE,
                              "-d and -o are for recording; add '-p PID' or '-- COMMAND'");
    if (request->output &&
        (g_str_equal(request->output, "-") || export_format_for_path(request->output)))
        return error_set_code(error, ERROR_USAGE,
                              "explain needs a recording, so give -o a name such as app.jitscope");
    return !records(request) || request->arguments.operand_count <= 1 ||
           error_set_code(error, ERROR_USAGE,
                          "while recording, explain takes one pattern and no file");
}

static int record(const struct request *request, const char *path)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "record", "--explain", "-q", "-o", path, NULL);
    if (request->duration || request->pid)
        g_strv_builder_add_many(builder, "-d", request->duration ?: DEFAULT_DURATION, NULL);
    if (request->pid)
        g_strv_builder_add_many(builder, "-p", request->pid, NULL);
    if (request->arguments.launch) {
        g_strv_builder_add(builder, "--");
        g_strv_builder_addv(builder, (const char **)request->arguments.launch);
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    const struct command *command = commands_find("record");
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    int status = command->run(command, g_strv_length(words), words);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return status;
}

static void keep_matching(const struct profile *profile, GArray *findings, const char *pattern)
{
    for (size_t i = findings->len; i-- > 0;) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        bool matches = focus_selects(profile, finding->function, pattern);
        for (size_t j = 0; finding->targets && j < finding->targets->len; j++)
            matches |= focus_selects(
                profile, g_array_index(finding->targets, struct finding_target, j).function,
                pattern);
        if (!matches)
            g_array_remove_index(findings, i);
    }
}

static void show(const struct profile *profile, const struct request *request, const char *pattern)
{
    g_autoptr(GArray) findings = findings_create(profile);
    if (!findings_are_possible(profile))
        cli_say("findings are known for HotSpot, V8 and LuaJIT, and none of those was sampled");
    if (pattern)
        keep_matching(profile, findings, pattern);
    if (request->json) {
        cli_print_json(findings_json(profile, findings));
        return;
    }
    struct ink ink = {pager_open(&request->pager), pager_wants_colour(&request->pager, stdout)};
    findings_print(&ink, profile, findings);
    pager_close(ink.stream);
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);
    char *recorded[] = {request.output ?: CLI_DEFAULT_RECORDING, NULL};
    GStatBuf before = {0}, after = {0};
    g_stat(recorded[0], &before);
    int status = records(&request) ? record(&request, recorded[0]) : EXIT_SUCCESS;
    /* An older file stays if the recording could not begin. */
    if (records(&request) && (g_stat(recorded[0], &after) != 0 || after.st_ino == before.st_ino))
        return status;
    g_autofree char *pattern = records(&request) ? g_strdup(request.arguments.operands[0])
                                                 : cli_take_pattern(&request.arguments);
    AUTO(profile) profile = cli_open_profiles(
        records(&request) ? recorded : request.arguments.operands, &request.filter, &error);
    if (!profile)
        return cli_fail(error);
    show(profile, &request, pattern);
    return status;
}

const struct command command_explain = {
    .name = "explain",
    .rank = 45,
    .operands = "[FILE...] [PATTERN] [-p PID | -- COMMAND...]",
    .summary = "List the JIT's decisions that cost the most time",
    .examples = "  jitscope explain\n"
                "  jitscope explain -- java -jar app.jar\n"
                "  jitscope explain -p 1234 -d 30 'com.example.*'",
    .run = run,
};
