#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files/output_file.h"
#include "cli/cli.h"
#include "cli/extension.h"
#include "cli/process/signal_relay.h"
#include "cli/process/worker.h"
#include "cover/live/watch.h"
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
           extension_check(request->output, NULL,
                           "cover writes coverage (.jitscope), which 'jitscope export' turns into "
                           ".html, .info or .drcov",
                           error) &&
           (!request->pid || cli_parse_pid(request->pid, &request->process, error)) &&
           (!request->duration ||
            cli_parse_duration("-d", request->duration, &request->limit, error));
}

static void warn(G_GNUC_UNUSED void *context, const char *warning)
{
    cli_say("warning: %s", warning);
}

struct session {
    const struct request *request;
    struct watch *watch;
    struct launch launch;
    struct signal_relay relay;
    struct tracer tracer;
    int stop; /* the signal that told us to go, or 0 */
    GError **error;
};

static void session_clear(struct session *session)
{
    signal_relay_clear(&session->relay);
    launch_clear(&session->launch);
}

static bool prepare_launch(struct session *session)
{
    char **command = session->request->arguments.launch;
    g_autofree char *program = launch_find_program(command[0], session->error);
    return program && launch_prepare(&session->launch, program, command, environ,
                                     &session->request->original_mask, session->error);
}

static bool start(struct session *session)
{
    struct target target;
    if (!session->launch.pid)
        return target_find(&target, session->request->process, session->error) &&
               tracer_seize(&session->tracer, target.pid, true, session->error);
    if (!tracer_seize(&session->tracer, session->launch.pid, false, session->error) ||
        !launch_release(&session->launch, session->error))
        return false;
    signal_relay_init(&session->relay, session->launch.pid);
    return true;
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
        if (!relay->child || number == WORKER_ORPHANED)
            return number;
        signal_relay_pass_on(relay, &signal);
    }
}

static void *trace(void *context)
{
    struct session *session = context;
    tracer_init(&session->tracer, watch_listener(session->watch));
    if (start(session))
        session->stop = follow(session->request, session->watch, &session->tracer, &session->relay);
    tracer_leave(&session->tracer);
    return NULL;
}

/* As a shell gives it. A launched program that still runs is waited for. */
static int await_status(struct session *session)
{
    int ending;
    if (session->launch.pid && session->tracer.has_first_ended)
        return session->tracer.first_status;
    if (session->relay.child && !session->stop &&
        signal_relay_await(&session->relay, &session->request->handled, WORKER_ORPHANED, &ending))
        return launch_shell_status(ending);
    return EXIT_SUCCESS;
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
    AUTO_CLEAR(session) session = {request, watch, .error = &error};
    if (!request->arguments.launch || prepare_launch(&session))
        g_thread_join(g_thread_new("trace", trace, &session));
    if (!error && watch_write(watch, file->stream) == 0)
        error_set(&error, "there was no code to cover; check --library, --only and --no-program");
    if (error || !output_file_commit(file, &error))
        cli_fail(error);
    else
        cli_say("wrote %s; 'jitscope report %s' shows what ran", path, path);
    int status = await_status(&session);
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

    const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGPIPE, WORKER_ORPHANED, 0};
    worker_block_signals(signals, &request.handled, &request.original_mask);
    /* Traps that nobody serves would kill the program. */
    if (!worker_enter_with_probes(launch, &error))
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
