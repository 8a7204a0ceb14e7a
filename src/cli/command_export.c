#include "base/file.h"
#include "cli/cli.h"
#include "export/export.h"

static int run(const struct command *command, int argc, char **argv)
{
    g_autofree char *format_name = NULL;
    g_autofree char *output = NULL;
    gboolean threads = false, tiers = false, no_source = false;
    g_auto(GStrv) source_paths = NULL;
    g_auto(GStrv) labels = NULL;
    g_autofree char *format_names = export_format_names();
    g_autofree char *format_help =
        g_strdup_printf("One of %s (default: by the extension of OUT)", format_names);
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format_name, format_help, "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Where to write (default: -, standard output)", "OUT"},
        {"threads", 0, 0, G_OPTION_ARG_NONE, &threads, "folded: start each stack with its thread",
         NULL},
        {"tiers", 0, 0, G_OPTION_ARG_NONE, &tiers,
         "folded: mark frames as _[j] generated, _[i] inlined or _[k] kernel", NULL},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_paths,
         "html: look for source files in this folder too; may be repeated", "FOLDER"},
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source,
         "html: leave the text of source files out", NULL},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &labels,
         "pprof: put this label on every sample; may be repeated", "KEY=VALUE"},
        {0},
    };
    AUTO_CLEAR(cli_filter_options) filter = {0};
    AUTO_CLEAR(cli_arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(command, argc, argv, options, &filter, &arguments, &error) ||
        !cli_limit_operands(&arguments, 1, &error))
        return cli_fail(error);

    const struct export_format *format = format_name ? export_format_named(format_name)
                                         : output    ? export_format_for_path(output)
                                                     : NULL;
    if (!format && format_name)
        return cli_usage(command, "no format '%s'; -f takes %s", format_name, format_names);
    if (!format)
        return cli_usage(command, "choose a format with -f: %s", format_names);

    const char *input = arguments.operands[0] ? arguments.operands[0] : CLI_DEFAULT_RECORDING;
    if (output && file_same(input, output))
        return cli_usage(command, "-o %s would overwrite the input", output);
    AUTO(profile) profile = cli_open_profile(input, &filter, &error);
    AUTO(output_file) file = profile ? output_file_create(output ? output : "-", &error) : NULL;
    struct export_options export_options = {
        .thread_frames = threads,
        .tier_marks = tiers,
        .without_source = no_source,
        .source_paths = (const char *const *)source_paths,
        .labels = (const char *const *)labels,
    };
    if (!file || !export_write(format, profile, &export_options, file, &error))
        return cli_fail(error);
    return EXIT_SUCCESS;
}

const struct command command_export = {
    .name = "export",
    .rank = 50,
    .operands = "[FILE]",
    .summary = "Write a profile as a flame graph or for another tool",
    .examples = "  jitscope export profile.jitscope -o flames.html\n"
                "  jitscope export -f folded --thread 'C2*' --time 2-",
    .run = run,
};
