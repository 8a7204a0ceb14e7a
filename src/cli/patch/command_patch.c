#include "base/error.h"
#include "cli/cli.h"
#include "cli/patch/live_process.h"
#include "cli/patch/measure_report.h"
#include "cli/patch/report.h"
#include "cli/process/supervise.h"
#include "cli/process/worker.h"
#include "patch/watch.h"

struct request {
    gboolean check, revert, control, unsafe, json;
    char *pid, *measure;
    char **settings;
    struct cli_arguments arguments;

    struct patch_job job;
    uint64_t duration;
    json_t *functions, *verdict;
};

static void request_clear(struct request *request)
{
    g_free(request->pid);
    g_free(request->measure);
    json_decref(request->verdict);
    g_strfreev(request->settings);
    cli_arguments_clear(&request->arguments);
    json_decref(request->functions);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &request->pid, "Edit a running process", "PID"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &request->check, "Print the plan, and change nothing",
         NULL},
        {"revert", 0, 0, G_OPTION_ARG_NONE, &request->revert, "Restore the original code", NULL},
        {"control", 0, 0, G_OPTION_ARG_NONE, &request->control,
         "Take the edit's detours with the original instructions, to measure their cost", NULL},
        {"measure", 0, 0, G_OPTION_ARG_FILENAME, &request->measure,
         "Run the edit and its control in turns for this long, judge it, and restore the original",
         "SECONDS"},
        {"unsafe", 0, 0, G_OPTION_ARG_NONE, &request->unsafe,
         "Let the edit delete safepoint polls and stack checks", NULL},
        {"runtime-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->settings,
         "With a COMMAND: as for 'jitscope record'", "NAME=VALUE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json,
         "Print JSON (with a COMMAND, on standard error)", NULL},
        {0},
    };
    struct cli_arguments *arguments = &request->arguments;
    if (!cli_parse(command, argc, argv, options, NULL, arguments, error) ||
        (request->measure &&
         !cli_parse_duration("--measure", request->measure, &request->duration, error)))
        return false;
    bool has_other_aim = request->revert || request->control || request->check;
    const char *fault =
        arguments->operand_count != 1              ? "name one file that 'jitscope dump' wrote"
        : !arguments->launch == !request->pid      ? "give either '-p PID' or '-- COMMAND'"
        : arguments->launch && !*arguments->launch ? "a command must follow '--'"
        : request->revert && arguments->launch     ? "--revert needs '-p PID'"
        : request->revert && request->control      ? "choose one of --revert and --control"
        : request->measure && arguments->launch    ? "--measure needs '-p PID'"
        : request->measure && has_other_aim
            ? "--measure does not go with --check, --control or --revert"
            : NULL;
    return !fault || error_set_code(error, ERROR_USAGE, "%s; see 'jitscope patch --help'", fault);
}

static void report(void *context, const struct patch_outcome *outcome)
{
    const struct request *request = context;
    patch_report_dangers(outcome->plan);
    if (request->json)
        json_array_append_new(request->functions, patch_report_json(&request->job, outcome));
    else
        patch_report_print(&request->job, outcome, request->pid ? stdout : stderr);
}

static bool revert(struct request *request, struct runtime_process *process,
                   const GPtrArray *versions, GError **error)
{
    bool has_found_one = false;
    for (size_t i = 0; i < versions->len; i++) {
        AUTO_CLEAR(patch_outcome) outcome = {0};
        if (!patch_revert(&request->job, process, versions->pdata[i], &outcome, error))
            return false;
        if (outcome.subject)
            report(request, &outcome);
        has_found_one |= outcome.subject != NULL;
    }
    if (!has_found_one)
        cli_say("%s has no edit in process %d", request->job.file->identity.function,
                process->target.pid);
    return true;
}

static bool measure(struct request *request, struct runtime_process *process,
                    const GPtrArray *versions, GError **error)
{
    sigset_t enders;
    worker_block_signals((const int[]){SIGCHLD, 0}, &enders, NULL);
    worker_block_signals((const int[]){SIGINT, SIGTERM, SIGQUIT, 0}, &enders, NULL);
    struct measure_request trial = {&request->job, process, versions, request->duration, &enders};
    AUTO_CLEAR(patch_outcome) outcome = {0};
    struct ratio ratio;
    if (!measure_edit(&trial, &outcome, &ratio, error))
        return false;
    patch_report_dangers(outcome.plan);
    json_array_append_new(request->functions, patch_report_json(&request->job, &outcome));
    request->verdict = measure_report_json(&ratio);
    if (!request->json)
        measure_report_print(request->job.file->identity.function,
                             subject_tier(outcome.subject->code), &ratio);
    return true;
}

static bool patch_process(struct request *request, GError **error)
{
    AUTO_CLEAR(live_process) live = {0};
    if (!live_process_open(&live, request->pid, error))
        return false;
    g_autoptr(GPtrArray) versions = patch_find_versions(request->job.file, live.process);
    AUTO_CLEAR(patch_outcome) outcome = {0};
    if (request->revert)
        return revert(request, live.process, versions, error);
    if (request->measure && versions->len)
        return measure(request, live.process, versions, error);
    if (!patch_apply(&request->job, live.process, versions, &outcome, error))
        return versions->len == 0 && live_process_explain(&live, error);
    report(request, &outcome);
    return true;
}

static void say(G_GNUC_UNUSED void *context, const char *line)
{
    cli_say("%s", line);
}

static void explain_no_edit(const struct patch_watch *watch, const struct recorder *recorder)
{
    const struct patch_identity *identity = &watch->job->file->identity;
    if (watch->has_met_tier) {
        cli_say("the edit was never applied");
        return;
    }
    cli_warn(recorder_warnings(recorder));
    if (watch->other_tier)
        cli_say("the edit was never applied: %s reached the tier %s, but not %s; let it run longer",
                identity->function, watch->other_tier, identity->tier);
    else
        cli_say("the edit was never applied: the program ended before any code of %s was seen",
                identity->function);
}

static int patch_command(struct request *request)
{
    static const struct sink_type sink_type = {.load = patch_watch_load,
                                               .visit = patch_watch_visit};
    AUTO_CLEAR(patch_watch) watch = {&request->job, report, say, .context = request};
    patch_watch_init(&watch);
    struct supervision supervision = {.is_launched = true};
    /* The sampler is there for its news of mappings and processes. */
    struct recorder_options options = {
        .command = request->arguments.launch,
        .signal_mask = &supervision.original_mask,
        .hz = 1,
        .is_paused = true,
        .runtimes = {.settings = (const char *const *)request->settings, .wants_all_code = true},
        .sinks = (const struct sink[]){{&sink_type, &watch}, {0}},
    };
    g_autoptr(GError) error = NULL;
    supervision_begin(&supervision);
    AUTO(recorder) recorder = worker_enter_in_job(&error) ? recorder_start(&options, &error) : NULL;
    if (!recorder)
        return cli_fail(error);
    supervision_run(&supervision, recorder);
    recorder_finish(recorder);
    int status = supervision_end(&supervision, recorder);
    if (watch.applications == 0)
        explain_no_edit(&watch, recorder);
    return status || watch.applications ? status : EXIT_FAILURE;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {.functions = json_array()};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error) || (request.pid && !worker_enter(&error)))
        return cli_fail(error);
    AUTO(patch_file) file = patch_file_read(request.arguments.operands[0], !request.revert, &error);
    if (!file)
        return cli_fail(error);
    request.job = (struct patch_job){
        file, request.check, {.is_control = request.control, .is_unsafe = request.unsafe}};
    if (request.pid && !patch_process(&request, &error))
        return cli_fail(error);
    int status = request.pid ? EXIT_SUCCESS : patch_command(&request);
    if (!request.json)
        return status;
    json_t *summary = json_pack("{sb sO sO*}", "check", request.check, "functions",
                                request.functions, "measure", request.verdict);
    if (request.pid) {
        cli_print_json(summary);
    } else {
        json_dumpf(summary, stderr, JSON_COMPACT);
        fputc('\n', stderr);
        json_decref(summary);
    }
    return status;
}

const struct command command_patch = {
    .name = "patch",
    .rank = 85,
    .operands = "FILE.s (-p PID | -- COMMAND...)",
    .summary = "Run an edited function in a live or a new process",
    .examples = "  jitscope patch bar.s -p 1234\n"
                "  jitscope patch bar.s -p 1234 --measure 10\n"
                "  jitscope patch bar.s -p 1234 --revert\n"
                "  jitscope patch bar.s -- java -Xbatch Foo",
    .run = run,
};
