#include "base/error.h"
#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "view/code_list.h"

struct request {
    gboolean json, disassemble, bytes;
    char *save;
    char **source_paths;
    struct pager_options pager;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_free(request->save);
    g_strfreev(request->source_paths);
    pager_options_clear(&request->pager);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"disassemble", 'd', 0, G_OPTION_ARG_NONE, &request->disassemble,
         "Show each function's instructions", NULL},
        {"bytes", 0, 0, G_OPTION_ARG_NONE, &request->bytes, "Show each instruction's bytes too",
         NULL},
        {"save", 0, 0, G_OPTION_ARG_FILENAME, &request->save,
         "Write the raw bytes of the newest version of one function", "OUT"},
        {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->source_paths,
         "Look for source files in this folder too; may be repeated", "FOLDER"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print JSON", NULL},
        PAGER_OPTION_ENTRIES(request->pager),
        {0},
    };
    return cli_parse(command, argc, argv, options, NULL, &request->arguments, error) &&
           pager_options_check(&request->pager, error);
}

static bool save_bytes(const struct profile *profile, const GArray *codes, const char *path,
                       GError **error)
{
    uint32_t id = code_list_choose(profile, codes, error);
    AUTO(output_file) file = id ? output_file_create(path, error) : NULL;
    if (!file)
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

static void print_codes(const struct profile *profile, const GArray *codes,
                        const struct request *request)
{
    AUTO(listing_index) index = listing_index_create(profile);
    AUTO(source_finder) sources =
        source_finder_create(profile, (const char *const *)request->source_paths);
    struct code_list list = {
        .printer = {.stream = request->json ? stdout : pager_open(&request->pager),
                    .sources = sources,
                    .colour = pager_wants_colour(&request->pager, stdout),
                    .show_bytes = request->bytes},
        .index = index,
        .json = request->json,
        .disassemble = request->disassemble || request->bytes,
    };
    for (size_t i = 0; i < codes->len && !ferror(list.printer.stream); i++)
        code_list_add(&list, g_array_index(codes, uint32_t, i));
    code_list_finish(&list);
    pager_close(list.printer.stream);
}

static int show(const struct profile *profile, const char *pattern, const struct request *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) codes = code_list_select(profile, pattern, &error);
    if (!codes || (request->save && !save_bytes(profile, codes, request->save, &error)))
        return cli_fail(error);
    if (!request->save)
        print_codes(profile, codes, request);
    if (codes->len == 0)
        cli_say("no JIT announced any code; 'jitscope annotate' shows native code");
    return EXIT_SUCCESS;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error) ||
        !cli_limit_operands(&request.arguments, 2, &error))
        return cli_fail(error);

    const char *pattern, *path = cli_split_operands(&request.arguments, &pattern);
    if (request.save && file_same(path, request.save))
        return cli_usage(command, "--save %s would overwrite the input", request.save);
    AUTO(profile) profile = cli_open_profile(path, NULL, &error);
    return profile ? show(profile, pattern, &request) : cli_fail(error);
}

const struct command command_code = {
    .name = "code",
    .rank = 70,
    .operands = "[FILE] [PATTERN]",
    .summary = "List or disassemble the functions that JITs generated",
    .examples = "  jitscope code profile.jitscope\n"
                "  jitscope code jit-1234.dump 'parse*' --disassemble",
    .run = run,
};
