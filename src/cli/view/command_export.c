#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/cover/coverage_commands.h"
#include "cli/pids.h"
#include "export/export.h"
#include "export/process_code.h"
#include "inspect/code_log.h"
#include "view/explain/words.h"

struct request {
    char *format, *output, *pid;
    gboolean threads, tiers, no_source, command_line;
    char **source_paths, **labels;
    struct cli_filter_options filter;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_free(request->format);
    g_free(request->output);
    g_free(request->pid);
    g_strfreev(request->source_paths);
    g_strfreev(request->labels);
    cli_filter_options_clear(&request->filter);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    g_autofree char *names = export_format_names();
    g_autofree char *format_help =
        g_strdup_printf("One of %s (default: by the extension of OUT)", names);
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &request->format, format_help, "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Where to write (default: -, standard output)", "OUT"},
        {"threads", 0, 0, G_OPTION_ARG_NONE, &request->threads,
         "folded: start each stack with its thread", NULL},
        {"tiers", 0, 0, G_OPTION_ARG_NONE, &request->tiers,
         "folded: mark frames as _[j] generated, _[i] inlined or _[k] kernel", NULL},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->source_paths,
         "html: look for source files in this folder too; may be repeated", "FOLDER"},
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &request->no_source,
         "html: leave the text of source files out", NULL},
        {"command-line", 0, 0, G_OPTION_ARG_NONE, &request->command_line,
         "Include the program's arguments, which may hold secrets", NULL},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->labels,
         "pprof: put this label on every sample; may be repeated", "KEY=VALUE"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &request->pid,
         "perf-map, jitdump: this process of FILE, or without FILE this running one", "PID"},
        {0},
    };
    return cli_parse(command, argc, argv, options, &request->filter, &request->arguments, error) &&
           cli_limit_operands(&request->arguments, INT_MAX, error);
}

static struct profile *snapshot_process(pid_t pid, const struct export_format *format,
                                        GError **error)
{
    AUTO(profile) profile = profile_create();
    AUTO_CLEAR(code_log) log = {profile, .with_sources = format->needs_code_details};
    if (!code_log_snapshot(&log, pid, (struct runtime_options){0}, error))
        return NULL;
    profile->info.start_date = clock_date(log.start_time);
    cli_warn(profile->warnings);
    return g_steal_pointer(&profile);
}

/* perf looks for its files by name, so given a folder we choose that. */
static bool write_for_perf(const struct export_format *format, const struct profile *profile,
                           const struct export_options *options, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) codes = process_code_select(profile, options->pid, error);
    if (!codes)
        return false;
    g_autofree char *name = format->name_for_perf(((struct profile_code *)codes->pdata[0])->pid);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    /* Others may write to /tmp, and can guess the name. */
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return error_set(error, "%s is a link; remove it, or name a file with -o", path);
    AUTO(output_file) file = output_file_create(path, error);
    if (!file || !export_write(format, profile, options, file, error))
        return false;
    if (format->show_to_perf)
        format->show_to_perf(path);
    cli_say("wrote %s", path);
    return true;
}

static bool reads_files(const struct request *request)
{
    return request->arguments.operand_count > 0 || !request->pid;
}

static bool export(const struct request *request, const struct export_format *format,
                   GError **error)
{
    pid_t pid = 0;
    if (request->pid && !cli_parse_pid(request->pid, &pid, error))
        return false;
    AUTO(profile) profile = reads_files(request) ? cli_open_profiles(request->arguments.operands,
                                                                     &request->filter, error)
                                                 : snapshot_process(pid, format, error);
    if (!profile)
        return false;
    if (format->shows_code)
        findings_add_comments(profile);
    struct export_options options = {
        .thread_frames = request->threads,
        .tier_marks = request->tiers,
        .without_source = request->no_source,
        .with_arguments = request->command_line,
        .source_paths = (const char *const *)request->source_paths,
        .labels = (const char *const *)request->labels,
        .pid = reads_files(request) ? pid : 0,
    };
    const char *output = request->output ? request->output : "-";
    if (format->name_for_perf && g_file_test(output, G_FILE_TEST_IS_DIR))
        return write_for_perf(format, profile, &options, output, error);
    AUTO(output_file) file = output_file_create(output, error);
    return file && export_write(format, profile, &options, file, error);
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);

    const struct export_format *format = request.format   ? export_format_named(request.format)
                                         : request.output ? export_format_for_path(request.output)
                                                          : NULL;
    g_autofree char *names = export_format_names();
    if (!format && request.format)
        return cli_usage(command, "no format '%s'; -f takes %s", request.format, names);
    g_autofree char *extensions = export_format_extensions();
    if (!format && request.output)
        return cli_usage(command,
                         "the name %s tells no format that jitscope writes (%s); or "
                         "choose a format with -f: %s",
                         request.output, extensions, names);
    if (!format)
        return cli_usage(command, "choose a format with -f: %s", names);
    if (request.pid && !format->name_for_perf)
        return cli_usage(command, "-p is for perf-map and jitdump; --thread PID selects samples");

    if (reads_files(&request) &&
        cli_overwrites_input(request.output, request.arguments.operands, CLI_DEFAULT_RECORDING))
        return cli_usage(command, "-o %s would overwrite the input", request.output);
    return export(&request, format, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command command_export = {
    .name = "export",
    .rank = 50,
    .operands = "[FILE...]",
    .summary = "Write a profile as a flame graph or for another tool",
    .examples = "  jitscope export profile.jitscope -o flames.html\n"
                "  jitscope export -f folded --thread 'C2*' --time 2-\n"
                "  jitscope export perf.data -o cpu.pb.gz --label service=search\n"
                "  jitscope export -p 1234 -f perf-map -o /tmp\n"
                "  jitscope export coverage.jitscope --help",
    .run = run,
    .on_coverage = &coverage_export_command,
};
