#include "base/error.h"
#include "base/files/file.h"
#include "base/files/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/extension.h"
#include "cli/inspect/code_follow.h"
#include "cli/pager.h"
#include "cli/pids.h"

struct request {
    gboolean json, disassemble, bytes;
    char *pid, *tier, *output, *save;
    char **source_paths, **plugins, **settings;
    struct pager_options pager;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_free(request->pid);
    g_free(request->tier);
    g_free(request->output);
    g_free(request->save);
    g_strfreev(request->source_paths);
    g_strfreev(request->plugins);
    g_strfreev(request->settings);
    pager_options_clear(&request->pager);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &request->pid, "Look at a running process", "PID"},
        {"tier", 0, 0, G_OPTION_ARG_FILENAME, &request->tier, "Keep the code of this tier", "TIER"},
        {"disassemble", 'd', 0, G_OPTION_ARG_NONE, &request->disassemble,
         "Show each function's instructions", NULL},
        {"bytes", 0, 0, G_OPTION_ARG_NONE, &request->bytes, "Show each instruction's bytes too",
         NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Write the list here (default: standard output, or with a COMMAND standard error)", "OUT"},
        {"save", 0, 0, G_OPTION_ARG_FILENAME, &request->save,
         "Instead, write the raw bytes of the newest version of one function", "OUT"},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->source_paths,
         "Look for source files in this folder too; may be repeated", "FOLDER"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->plugins,
         "Load a plug-in that knows a JIT; may be repeated", "FILE"},
        {"runtime-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->settings,
         "As for 'jitscope record'", "NAME=VALUE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON", NULL},
        PAGER_OPTION_ENTRIES(request->pager),
        {0},
    };
    struct cli_arguments *arguments = &request->arguments;
    if (!cli_parse(command, argc, argv, options, NULL, arguments, error) ||
        !pager_options_check(&request->pager, error))
        return false;
    request->disassemble |= request->bytes;
    char **launch = g_steal_pointer(&arguments->launch);
    if (launch && (!*launch || request->pid))
        return error_set_code(error, ERROR_USAGE, "%s; see 'jitscope code --help'",
                              *launch ? "give '-- COMMAND' or '-p PID', not both"
                                      : "a command must follow '--'");
    if (request->output && request->save)
        return error_set_code(error, ERROR_USAGE, "-o writes a list and --save bytes; choose one");
    if (!extension_check(request->output, request->json ? ".json" : ".txt",
                         "code writes text, or JSON with --json", error) ||
        !extension_check(request->save, NULL, "--save writes raw bytes", error))
        return false;
    bool fits = cli_limit_operands(arguments, launch || request->pid ? 1 : 2, error);
    arguments->launch = launch;
    return fits;
}

static bool save_bytes(const struct profile *profile, const GArray *codes, struct output_file *file,
                       GError **error)
{
    uint32_t id = code_list_choose(profile, codes, error);
    if (!id)
        return false;
    const struct profile_code *code = profile_code(profile, id);
    size_t size;
    const void *bytes = g_bytes_get_data(code->bytes, &size);
    fwrite(bytes, 1, size, file->stream);
    if (!output_file_commit(file, error))
        return false;
    cli_say("saved the %s bytes of %s (%s), which ran at 0x%" G_GINT64_MODIFIER "x",
            TEXT_COUNT(size), profile_function(profile, code->function)->label, code->tier,
            code->address);
    return true;
}

static struct code_list start_list(const struct profile *profile, const struct request *request,
                                   FILE *stream)
{
    const char *const *folders = (const char *const *)request->source_paths;
    return (struct code_list){
        .printer = {.stream = stream,
                    .sources = source_finder_create(profile, folders),
                    .colour = pager_wants_colour(&request->pager, stream),
                    .show_bytes = request->bytes},
        .index = listing_index_create(profile),
        .json = request->json,
        .disassemble = request->disassemble,
        .is_log = request->arguments.launch,
    };
}

static void print_codes(const struct profile *profile, const GArray *codes,
                        const struct request *request, const struct output_file *file)
{
    AUTO_CLEAR(code_list) list = start_list(profile, request, file ? file->stream : stdout);
    bool is_paged = !file && !request->json;
    if (is_paged)
        list.printer.stream = pager_open(&request->pager);
    for (size_t i = 0; i < codes->len && !ferror(list.printer.stream); i++)
        code_list_add(&list, g_array_index(codes, uint32_t, i));
    code_list_finish(&list);
    if (is_paged)
        pager_close(list.printer.stream);
}

/* A program's log has been printed by now, but its bytes are yet to be saved. */
static bool finish(const struct profile *profile, const char *pattern,
                   const struct request *request, struct output_file *file, GError **error)
{
    g_autoptr(GArray) codes =
        code_list_select(profile, (struct code_choice){pattern, request->tier}, error);
    if (!codes)
        return false;
    if (request->save)
        return save_bytes(profile, codes, file, error);
    if (!request->arguments.launch)
        print_codes(profile, codes, request, file);
    if (codes->len == 0 && !request->json)
        cli_say("no JIT announced any code; 'jitscope annotate' shows a recording's native code");
    return !file || output_file_commit(file, error);
}

static bool follow(struct code_log *log, struct runtime_options runtimes,
                   const struct request *request, struct output_file *file, int *status,
                   GError **error)
{
    if (request->save)
        return code_follow(request->arguments.launch, runtimes, log, NULL, status, error);
    /* A log is read while it grows, and its rows must not be torn by the program's own. */
    if (file && !output_file_commit(file, error))
        return false;
    setvbuf(stderr, NULL, _IOLBF, 0);
    AUTO_CLEAR(code_list) list = start_list(log->profile, request, file ? file->stream : stderr);
    if (!code_follow(request->arguments.launch, runtimes, log, &list, status, error))
        return false;
    code_list_finish(&list);
    return true;
}

static int run_live(const struct request *request, struct output_file *file)
{
    AUTO(profile) profile = profile_create();
    AUTO_CLEAR(code_log) log = {profile,
                                {request->arguments.operands[0], request->tier},
                                .with_sources = request->disassemble};
    struct runtime_options runtimes = {.plugins = (const char *const *)request->plugins,
                                       .settings = (const char *const *)request->settings};
    g_autoptr(GError) error = NULL;
    int status = EXIT_SUCCESS;
    pid_t pid;
    if (request->pid ? !cli_parse_pid(request->pid, &pid, &error) ||
                           !code_log_snapshot(&log, pid, runtimes, &error)
                     : !follow(&log, runtimes, request, file, &status, &error))
        return cli_fail(error);
    cli_warn(profile->warnings);
    if (finish(profile, log.choice.pattern, request, file, &error))
        return status;
    int failure = cli_fail(error);
    return status ? status : failure;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);

    bool is_live = request.pid || request.arguments.launch;
    const char *pattern, *path = cli_split_operands(&request.arguments, &pattern);
    const char *output = request.save ? request.save : request.output;
    if (output && !is_live && file_same(path, output))
        return cli_usage(command, "writing %s would overwrite the input", output);
    AUTO(output_file) file = output ? output_file_create(output, &error) : NULL;
    if (output && !file)
        return cli_fail(error);
    if (is_live)
        return run_live(&request, file);
    AUTO(profile) profile = cli_open_profile(path, NULL, &error);
    return profile && finish(profile, pattern, &request, file, &error) ? EXIT_SUCCESS
                                                                       : cli_fail(error);
}

const struct command command_code = {
    .name = "code",
    .rank = 70,
    .operands = "(FILE | -p PID) [PATTERN]  or  [PATTERN] -- COMMAND...",
    .summary = "List or disassemble the functions that JITs generate",
    .examples = "  jitscope code profile.jitscope\n"
                "  jitscope code -p 1234 'java.util.HashMap.*' --disassemble\n"
                "  jitscope code --disassemble -o code.log -- lli program.ll",
    .run = run,
};
