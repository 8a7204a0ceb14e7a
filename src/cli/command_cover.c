#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/output_file.h"
#include "cli/cli.h"
#include "cli/shield.h"
#include "cli/signal_relay.h"
#include "cover/watch.h"
#include "target/launch.h"

#define ASKING_INTERVAL (5 * MILLISECOND)

struct request {
    char *output, *pid, *duration;
    char **only, **except, **libraries;
    gboolean no_program;
    struct cli_arguments arguments;

    pid_t process;
    uint64_t limit;
    sigset_t handled, original_mask;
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
           (!request->pid || cli_parse_pid(request->pid, &request->process, error)) &&
           (!request->duration ||
            cli_parse_duration("-d", request->duration, &request->limit, error));
}

static void warn(G_GNUC_UNUSED void *context, const char *warning)
{
    cli_say("warning: %s", warning);
}

static bool start(const struct request *request, struct tracer *tracer, struct launch *launch,
                  GError **error)
{
    char **command = request->arguments.launch;
    struct target target;
    if (!command)
        return target_find(&target, request->process, error) &&
               tracer_seize(tracer, target.pid, true, error);
    g_autofree char *program = launch_find_program(command[0], error);
    return program &&
           launch_prepare(launch, program, command, environ, &request->original_mask, error) &&
           tracer_seize(tracer, launch->pid, false, error) && launch_release(launch, error);
}

/* Returns the signal that told us to go, or 0. Those for a launched program are passed on. */
static int follow(const struct request *request, struct watch *watch, struct tracer *tracer,
                  struct signal_relay *relay)
{
    uint64_t next_asking = 0, deadline = 0;
    for (;;) {
        bool is_busy = tracer_serve(tracer);
        uint64_t now = clock_now();
        if (tracer->has_first_ended || (deadline && now >= deadline))
            return 0;
        for (size_t i = 0; i < tracer->processes->len; i++)
            watch_update(watch, tracer, tracer->processes->pdata[i], now >= next_asking);
        if (now >= next_asking)
            next_asking = clock_now() + ASKING_INTERVAL;
        if (request->duration && !deadline)
            deadline = clock_now() + request->limit;
        siginfo_t signal;
        struct timespec patience = clock_to_timespec(is_busy ? 0 : ASKING_INTERVAL);
        int number = sigtimedwait(&request->handled, &signal, &patience);
        if (number <= 0 || number == SIGCHLD || number == SIGPIPE)
            continue;
        if (!relay->child || number == SHIELD_ORPHANED)
            return number;
        signal_relay_pass_on(relay, &signal);
    }
}

static int cover(const struct request *request)
{
    g_autoptr(GError) error = NULL;
    const char *path = request->output ?: COVERAGE_DEFAULT_PATH;
    struct watch_options options = {
        .choice = {(const char *const *)request->only, (const char *const *)request->except},
        .libraries = (const char *const *)request->libraries,
        .skips_program = request->no_program,
        .was_running = !request->arguments.launch,
        .warn = warn,
    };
    AUTO(output_file) file = output_file_create(path, &error);
    AUTO(watch) watch = file ? watch_create(&options, &error) : NULL;
    if (!watch)
        return cli_fail(error);
    AUTO_CLEAR(launch) launch = {0};
    struct tracer tracer;
    tracer_init(&tracer, watch_listener(watch));
    AUTO_CLEAR(signal_relay) relay = {0};
    bool has_started = start(request, &tracer, &launch, &error);
    if (has_started && launch.pid)
        signal_relay_init(&relay, launch.pid);
    int stop = has_started ? follow(request, watch, &tracer, &relay) : 0;
    tracer_leave(&tracer);
    if (!error && watch_write(watch, file->stream) == 0)
        error_set(&error, "there was no code to cover; check --library, --only and --no-program");
    if (error || !output_file_commit(file, &error))
        cli_fail(error);
    else
        cli_say("wrote %s; 'jitscope report %s' shows what ran", path, path);
    int status = launch.pid && tracer.has_first_ended ? tracer.first_status : EXIT_SUCCESS, ending;
    if (relay.child && !tracer.has_first_ended && !stop &&
        signal_relay_await(&relay, &request->handled, SHIELD_ORPHANED, &ending))
        status = launch_shell_status(ending);
    return error && !(status & LAUNCH_KILLED) ? EXIT_FAILURE : status;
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

    const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGPIPE, SHIELD_ORPHANED, 0};
    shield_block_signals(signals, &request.handled, &request.original_mask);
    /* Traps that nobody serves would kill the program. */
    if (!(launch ? shield_enter_in_job(&error) : shield_enter(&error)))
        return cli_fail(error);
    return cover(&request);
}

const struct command command_cover = {
    .name = "cover",
    .rank = 95,
    .operands = "(-- COMMAND... | -p PID)",
    .summary = "Find which code runs, native or generated, with probes that remove themselves",
    .examples = "  jitscope cover --library 'libfoo*' -- ./app\n"
                "  jitscope cover --only 'com.example.*' -p 1234 -d 60\n"
                "  jitscope report coverage.jitscope --by branch --missed",
    .run = run,
};
