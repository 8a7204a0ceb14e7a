#include <unistd.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "cli/pids.h"
#include "cli/process/supervise.h"
#include "cli/process/timer_command.h"
#include "cli/record/events.h"
#include "cli/record/series.h"
#include "cli/record/summary.h"
#include "code/debug/debuginfod.h"
#include "record/file/file_sink.h"
#include "sampler/sampler.h"
#include "target/launch.h"

enum {
    DEFAULT_HZ = 1000
};

struct request {
    char *output, *format, *hz, *duration, *delay, *engine, *focus, *call_graph;
    char **pids, **plugins, **settings, **labels;
    struct record_event_options events;
    struct record_series_options series;
    gboolean is_paused, is_wall, is_quiet, command_line, explains, is_system_wide, wants_stacks;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    char *texts[] = {request->output,         request->format,       request->hz,
                     request->duration,       request->delay,        request->engine,
                     request->focus,          request->series.every, request->series.keep,
                     request->series.command, request->call_graph};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(request->pids);
    record_event_options_clear(&request->events);
    g_strfreev(request->labels);
    g_strfreev(request->plugins);
    g_strfreev(request->settings);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Where to write (default: " CLI_DEFAULT_RECORDING "); .html and the like export", "FILE"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &request->format,
         "Export in this format, whatever the extension", "FORMAT"},
        {"frequency", 'F', 0, G_OPTION_ARG_FILENAME, &request->hz,
         "Samples for each second of CPU time, or 'max' (default: 1000)", "HZ"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->pids,
         "Attach to running processes and their children, by id or name; may be repeated",
         "PID,..."},
        {"all-cpus", 'a', 0, G_OPTION_ARG_NONE, &request->is_system_wide,
         "Record the whole machine, which needs privileges", NULL},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &request->duration,
         "Finish the recording after this long; the program runs on", "SECONDS"},
        {"delay", 0, 0, G_OPTION_ARG_FILENAME, &request->delay, "Start sampling after this long",
         "SECONDS"},
        {"paused", 0, 0, G_OPTION_ARG_NONE, &request->is_paused,
         "Start paused, until SIGUSR2 or a region that the program marks; SIGUSR1 pauses", NULL},
        {"wall", 0, 0, G_OPTION_ARG_NONE, &request->is_wall,
         "Also show the time that threads are blocked or wait for a CPU", NULL},
        {"explain", 0, 0, G_OPTION_ARG_NONE, &request->explains,
         "Also record V8's deoptimisations, for 'jitscope explain'", NULL},
        {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->events.events,
         "Sample cpu, wall, alloc or lock; or on the first of some counters that 'doctor' lists",
         "EVENT,..."},
        {"alloc-interval", 0, 0, G_OPTION_ARG_FILENAME, &request->events.allocation_interval,
         "Sample one allocation in so many bytes (default: about 500 a second)", "BYTES"},
        {"period", 'c', 0, G_OPTION_ARG_FILENAME, &request->events.period,
         "Take a sample each time the first event has happened this often", "COUNT"},
        {"focus", 0, 0, G_OPTION_ARG_FILENAME, &request->focus,
         "Keep only the samples in or under functions that match this glob", "PATTERN"},
        {"every", 0, 0, G_OPTION_ARG_FILENAME, &request->series.every,
         "Begin a new file this often, with its date in its name", "SECONDS"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &request->series.keep,
         "With --every: remove all but the newest N finished files", "N"},
        {"on-file", 0, 0, G_OPTION_ARG_FILENAME, &request->series.command,
         "With --every: run this shell command on each finished file, which is \"$1\"", "SCRIPT"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->labels,
         "pprof: put this label on every sample; may be repeated", "KEY=VALUE"},
        {"command-line", 0, 0, G_OPTION_ARG_NONE, &request->command_line,
         "Include the program's arguments in an export; they may hold secrets", NULL},
        {"engine", 0, 0, G_OPTION_ARG_FILENAME, &request->engine,
         "Sample by 'perf' events or by 'ptrace' (default: 'auto', the first that works)",
         "ENGINE"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->plugins,
         "Load a plug-in that knows a JIT; may be repeated", "FILE"},
        {"runtime-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->settings,
         "Change how a runtime is treated; may be repeated", "NAME=VALUE"},
        {"stacks", 'g', 0, G_OPTION_ARG_NONE, &request->wants_stacks,
         "Accepted as perf's option; whole stacks are always taken", NULL},
        {"call-graph", 0, 0, G_OPTION_ARG_FILENAME, &request->call_graph, "The same", "METHOD"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &request->is_quiet, "Print only errors", NULL},
        {0},
    };
    g_autofree char *settings = runtime_describe_settings();
    g_autofree char *examples =
        g_strconcat(command->examples, "\n\nRuntime options (the first value is the default):\n",
                    settings, NULL);
    struct command described = *command;
    described.examples = examples;
    return cli_parse(&described, argc, argv, options, NULL, &request->arguments, error);
}

static bool interpret_program(const struct request *request, struct recorder_options *options,
                              GError **error)
{
    const struct cli_arguments *arguments = &request->arguments;
    if (arguments->launch && arguments->operand_count > 0)
        return error_set_code(error, ERROR_USAGE,
                              "unexpected operand '%s' before '--'; name the output with -o",
                              arguments->operands[0]);
    char **words = arguments->launch && *arguments->launch ? arguments->launch : NULL;
    bool attaches = request->pids || request->is_system_wide;
    options->command = attaches ? NULL : words;
    options->is_system_wide = request->is_system_wide;
    options->takes_children = true;
    if (request->pids && request->is_system_wide)
        return error_set_code(error, ERROR_USAGE, "choose one of -a and -p");
    return attaches || words ||
           error_set_code(
               error, ERROR_USAGE,
               "record needs either '-- COMMAND' or '-p PID'; see 'jitscope record --help'");
}

static bool interpret_mode(const struct request *request, struct recorder_options *options,
                           GError **error)
{
    const char *const engines[] = {"auto", "perf", "ptrace", NULL};
    const char *engine = request->engine ?: engines[0];
    if (!g_strv_contains(engines, engine))
        return error_set_code(error, ERROR_USAGE, "--engine takes auto, perf or ptrace, not '%s'",
                              engine);
    if (request->focus && !*request->focus)
        return error_set_code(error, ERROR_USAGE,
                              "--focus needs a function's name, or a glob such as 'parse*'");
    options->engine = g_str_equal(engine, engines[0]) ? NULL : engine;
    options->focus = request->focus;
    options->is_wall = request->is_wall;
    options->follows_regions = request->is_paused;
    return true;
}

static bool interpret(const struct request *request, struct recorder_options *options,
                      struct supervision *supervision, GError **error)
{
    guint64 hz = DEFAULT_HZ;
    if (g_strcmp0(request->hz, "max") == 0)
        hz = sampler_highest_rate();
    else if (request->hz && !g_ascii_string_to_unsigned(request->hz, 10, 1, UINT32_MAX, &hz, NULL))
        return error_set_code(error, ERROR_USAGE,
                              "-F needs a rate of at least 1, such as 8192, not '%s'", request->hz);
    if (!interpret_program(request, options, error) || !interpret_mode(request, options, error) ||
        (request->delay &&
         !cli_parse_duration("--delay", request->delay, &supervision->delay, error)) ||
        (request->duration &&
         !cli_parse_duration("-d", request->duration, &supervision->duration, error)))
        return false;
    if (request->duration && supervision->duration == 0)
        return error_set_code(error, ERROR_USAGE, "-d needs a time above 0");
    if (request->is_paused && supervision->delay)
        return error_set_code(error, ERROR_USAGE,
                              "--paused waits for a signal and --delay for a time; choose one");
    options->hz = hz;
    options->is_paused = supervision->is_paused = request->is_paused || supervision->delay;
    options->runtimes.explains = request->explains;
    options->runtimes.plugins = (const char *const *)request->plugins;
    options->runtimes.settings = (const char *const *)request->settings;
    options->signal_mask = &supervision->original_mask;
    supervision->is_launched = options->command;
    supervision->shows_progress = !request->is_quiet && pager_is_capable_terminal(stderr);
    return true;
}

static bool open_output(const struct request *request, struct record_output *output,
                        struct record_series *series, GError **error)
{
    const char *path = request->output ?: CLI_DEFAULT_RECORDING;
    output->options = (struct export_options){.labels = (const char *const *)request->labels,
                                              .with_arguments = request->command_line};
    return record_series_init(series, &request->series, error) &&
           (request->series.every ? record_series_open(series, output, path, request->format, error)
                                  : record_output_open(output, path, request->format, error));
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    AUTO_CLEAR(record_output) output = {0};
    AUTO_CLEAR(record_series) series = {0};
    AUTO_CLEAR(counter_set) counters = {0};
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    struct recorder_options options = {.pids = pids};
    struct supervision supervision = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error) ||
        !interpret(&request, &options, &supervision, &error) ||
        !cli_parse_pids(request.pids, pids, &error) ||
        !record_events_interpret(&request.events, &options, &counters, &error) ||
        !open_output(&request, &output, &series, &error))
        return cli_fail(error);
    /* The program's output would spoil ours. */
    if (g_str_equal(output.path, "-"))
        dup2(STDERR_FILENO, STDOUT_FILENO);

    if (request.series.every) {
        series.series.horizon = supervision.duration ? supervision.delay + supervision.duration : 0;

        supervision.tend = record_series_tend;
        supervision.context = &series;
    }
    if (request.is_quiet)
        debuginfod_listen(NULL);
    supervision_begin(&supervision);
    AUTO_CLEAR(timer_command) timer = {0};
    if (!options.command && request.arguments.launch && *request.arguments.launch &&
        !timer_command_prepare(supervision.timer = &timer, request.arguments.launch,
                               &supervision.original_mask, &error))
        return cli_fail(error);
    AUTO(file_sink) file = file_sink_create(output.recording->stream, output.recording->path,
                                            request.series.every ? &series.series : NULL);
    options.sinks = (const struct sink[]){{&file_sink_type, file}, {0}};
    AUTO(recorder) recorder = recorder_start(&options, &error);
    /* Only now, so that a command that cannot run leaves an older file alone. */
    if (!recorder || !timer_command_start(&timer, &error) ||
        !output_file_commit(output.recording, &error))
        return cli_fail(error);
    file_sink_allow_next_file(file);
    if (recorder_notice(recorder) && !request.is_quiet)
        cli_say("%s", recorder_notice(recorder));
    supervision_run(&supervision, recorder);
    recorder_finish(recorder);
    if (!file_sink_finish(file, &error) ||
        !(request.series.every ? record_series_close(&series, &error)
                               : record_output_close(&output, &error))) {
        record_output_say_kept(&output, &error);
        cli_fail(error);
    }
    supervision_linger(&supervision, recorder);
    record_series_conclude(&series);
    if (!error && !request.is_quiet)
        record_summary_print(recorder, file_sink_outcome(file), &options, &output,
                             series.file_count);
    int status = supervision_end(&supervision, recorder) ?: timer_command_finish(&timer);
    return error && !(status & LAUNCH_KILLED) ? EXIT_FAILURE : status;
}

const struct command command_record = {
    .name = "record",
    .rank = 10,
    .operands = "([--] COMMAND... | (-p PID,... | -a) [-- COMMAND...])",
    .summary = "Sample a program, with whole stacks through native and JIT code",
    .examples = "  jitscope record -F 8192 -o flames.html -- node app.js\n"
                "  jitscope record -d 10 -p 1234\n"
                "  jitscope record -F 99 --every 60s --keep 10 -o app.pb.gz -p 1234\n"
                "  jitscope record --wall -o waits.html -- java -jar server.jar\n"
                "  jitscope record -e cpu,alloc,lock -p 1234\n"
                "  jitscope record -e cycles,instructions --focus 'Parser::*' -- ./compiler",
    .run = run,
    .takes_bare_command = true,
};
