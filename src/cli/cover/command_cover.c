#include "base/error.h"
#include "cli/cli.h"
#include "cli/cover/cover_job.h"
#include "cli/extension.h"
#include "cli/pids.h"
#include "cli/process/worker.h"
#include "cover/live/trap_rescue.h"
#include "coverage/format.h"

struct request {
    char *output, *pid, *duration;
    char **only, **except, **libraries;
    gboolean no_program, counts;
    struct cli_arguments arguments;
    struct cover_job job;
};

static void request_clear(struct request *request)
{
    g_free(request->output);
    g_free(request->pid);
    g_free(request->duration);
    g_strfreev(request->only);
    g_strfreev(request->except);
    g_strfreev(request->libraries);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Where to write (default: " COVERAGE_DEFAULT_PATH ")", "FILE"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &request->pid, "Cover a running process", "PID"},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &request->duration,
         "Take the probes out after this long", "SECONDS"},
        {"counts", 0, 0, G_OPTION_ARG_NONE, &request->counts,
         "Count exactly how often each part of the functions of --only runs", NULL},
        {"library", 'l', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->libraries,
         "Cover the libraries that match too; may be repeated", "PATTERN"},
        {"no-program", 0, 0, G_OPTION_ARG_NONE, &request->no_program,
         "Leave out the program's own file", NULL},
        {"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->only,
         "Cover only the functions that match; may be repeated", "PATTERN"},
        {"except", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->except,
         "Leave out the functions that match; may be repeated", "PATTERN"},
        {0},
    };
    return cli_parse(command, argc, argv, options, NULL, &request->arguments, error) &&
           extension_check(request->output, NULL,
                           "cover writes coverage (.jitscope), which 'jitscope export' turns into "
                           ".html, .info or .drcov",
                           error) &&
           (!request->pid || cli_parse_pid(request->pid, &request->job.pid, error)) &&
           (!request->duration ||
            cli_parse_duration("-d", request->duration, &request->job.duration, error));
}

static void warn(G_GNUC_UNUSED void *context, const char *warning)
{
    cli_say("warning: %s", warning);
}

static void rescue(void *log)
{
    trap_rescue(log);
}

static int cover(struct request *request, struct trap_log *log)
{
    g_autoptr(GError) error = NULL;
    struct cover_job *job = &request->job;
    job->command = request->arguments.launch;
    job->options = (struct watch_options){
        .choice = {(const char *const *)request->only, (const char *const *)request->except},
        .libraries = (const char *const *)request->libraries,
        .skips_program = request->no_program,
        .was_running = !job->command,
        .warn = warn,
    };
    job->path = request->output ?: COVERAGE_DEFAULT_PATH;
    AUTO(output_file) file = job->file = output_file_create(job->path, &error);
    if (!file)
        return cli_fail(error);
    return request->counts ? cover_job_count(job) : cover_job_trap(job, log);
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);
    char **launch = request.arguments.launch;
    if (request.arguments.operand_count || (launch ? !launch[0] || request.pid : !request.pid))
        return cli_usage(command, "give either -- COMMAND or -p PID");

    if (request.counts && !request.only)
        return cli_usage(
            command,
            "--counts needs --only PATTERN; for a whole file, use 'jitscope instrument --counts'");

    const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGPIPE, WORKER_ORPHANED, 0};
    worker_block_signals(signals, &request.job.handled, &request.job.original_mask);
    AUTO_CLEAR(trap_log) log = {0};
    if (!trap_log_init(&log, &error) ||
        !worker_enter_with_probes(
            launch, (struct worker_rescue){request.counts ? NULL : rescue, &log}, &error))
        return cli_fail(error);
    return cover(&request, &log);
}

const struct command command_cover = {
    .name = "cover",
    .rank = 95,
    .operands = "(-- COMMAND... | -p PID)",
    .summary = "Find which code runs in a live process, native or generated, or how often",
    .examples = "  jitscope cover --library 'libfoo*' -- ./app\n"
                "  jitscope cover --only 'com.example.*' -p 1234 -d 60\n"
                "  jitscope cover --counts --only 'Parser.*' -p 1234 -d 10\n"
                "  jitscope report coverage.jitscope --by branch --missed",
    .run = run,
    .takes_bare_command = true,
};
