#include <inttypes.h>

#include "base/error.h"
#include "base/files/file.h"
#include "base/files/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/extension.h"
#include "cli/patch/live_process.h"
#include "inspect/code_log.h"
#include "patch/file/dump.h"
#include "patch/subject.h"
#include "profile/identity/identity.h"
#include "view/json_values.h"

struct request {
    gboolean json, all;
    char *pid, *tier, *output;
    struct cli_arguments arguments;
    struct code_choice choice;
};

/* The code to choose from, as rows of a profile. */
struct stock {
    struct profile *profile;
    struct listing_index *index;
    GArray *ids;         /* that match */
    GPtrArray *subjects; /* for each of those; NULL for a recording */
    json_t *written;
};

static void request_clear(struct request *request)
{
    g_free(request->pid);
    g_free(request->tier);
    g_free(request->output);
    cli_arguments_clear(&request->arguments);
}

static void stock_clear(struct stock *stock)
{
    g_clear_pointer(&stock->index, listing_index_destroy);
    g_clear_pointer(&stock->profile, profile_destroy);
    g_clear_pointer(&stock->subjects, g_ptr_array_unref);
    g_array_unref(stock->ids);
    json_decref(stock->written);
}

static const struct profile_code *stock_row(const struct stock *stock, size_t index)
{
    return profile_code(stock->profile, g_array_index(stock->ids, uint32_t, index));
}

static const char *stock_label(const struct stock *stock, size_t index)
{
    return profile_function(stock->profile, stock_row(stock, index)->function)->label;
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &request->pid, "Take it from a running process",
         "PID"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Write it here (default: standard output)", "OUT"},
        {"tier", 0, 0, G_OPTION_ARG_FILENAME, &request->tier, "Take the code of this tier", "TIER"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &request->all,
         "Write a file for each version that matches, in the folder OUT", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print what was written as JSON", NULL},
        {0},
    };
    if (!cli_parse(command, argc, argv, options, NULL, &request->arguments, error) ||
        !cli_limit_operands(&request->arguments, request->pid ? 1 : 2, error))
        return false;
    request->choice = (struct code_choice){request->arguments.operands[0], request->tier};
    if (!request->pid)
        cli_split_operands(&request->arguments, &request->choice.pattern);
    if (!request->choice.pattern)
        return error_set_code(error, ERROR_USAGE, "name a function; see 'jitscope dump --help'");
    if ((request->all || request->json) && (!request->output || g_str_equal(request->output, "-")))
        return error_set_code(error, ERROR_USAGE, "%s needs -o and a path",
                              request->all ? "--all" : "--json");
    return request->all || extension_check(request->output, ".txt",
                                           "dump writes assembly text, as in -o bar.s", error);
}

static void add_live_code(struct stock *stock, struct code_log *log,
                          struct runtime_process *process, const GPtrArray *codes)
{
    for (size_t i = 0; i < codes->len; i++) {
        struct code_arrival arrival = {codes->pdata[i], process->target.pid,
                                       process->space.mappings, target_memory(&process->target)};
        uint32_t id = code_log_add(log, &arrival);
        struct profile_code *row = profile_code(stock->profile, id);
        struct subject *subject =
            code_list_matches(stock->profile, id, log->choice) && row->kind != CODE_INTERPRETED
                ? subject_create(process, codes->pdata[i])
                : NULL;
        if (!subject)
            continue;
        g_clear_pointer(&row->bytes, g_bytes_unref);
        row->bytes = g_bytes_ref(subject->pins->bytes);
        /* A dump is of the original, which may refer to things that the edit does not. */
        if (subject->edit) {
            g_clear_pointer(&arrival.code->bytes, g_bytes_unref);
            arrival.code->bytes = g_bytes_ref(row->bytes);
            code_log_name_references(stock->profile, row, &arrival);
        }
        g_array_append_val(stock->ids, id);
        g_ptr_array_add(stock->subjects, subject);
    }
}

static void stock_from_process(struct stock *stock, struct runtime_process *process,
                               struct code_choice choice)
{
    stock->profile = profile_create();
    stock->profile->info.user = process->target.uid;
    stock->subjects = subject_array_new();
    AUTO_CLEAR(code_log) log = {stock->profile, choice, .with_sources = true};
    g_autofree char *directory = target_link(&process->target, "cwd");
    stock->profile->info.directory =
        profile_string(stock->profile, directory ?: "", strlen(directory ?: ""));
    g_autoptr(GPtrArray) generated = subject_generated_code(process);
    add_live_code(stock, &log, process, generated);
    if (stock->ids->len == 0) {
        g_autoptr(GPtrArray) native = subject_native_code(process, choice.pattern, NULL);
        add_live_code(stock, &log, process, native);
    }
    identity_settle(stock->profile);
}

static bool stock_from_file(struct stock *stock, const struct request *request, GError **error)
{
    const char *pattern, *path = cli_split_operands(&request->arguments, &pattern);
    if (request->output && file_same(path, request->output))
        return error_set_code(error, ERROR_USAGE, "writing %s would overwrite the input", path);
    stock->profile = cli_open_profile(path, NULL, error);
    for (uint32_t id = 1; stock->profile && id < stock->profile->codes->len; id++) {
        const struct profile_code *row = profile_code(stock->profile, id);
        /* An edit is made to the original, not to another edit. */
        if (code_list_matches(stock->profile, id, request->choice) && row->bytes &&
            g_bytes_get_size(row->bytes) && row->kind != CODE_INTERPRETED &&
            !g_str_has_suffix(row->tier, EDIT_TIER_EDITED) &&
            !g_str_has_suffix(row->tier, EDIT_TIER_DETOUR))
            g_array_append_val(stock->ids, id);
    }
    return stock->profile;
}

static bool is_cold_part(const struct stock *stock, size_t index)
{
    const struct profile_function *function =
        profile_function(stock->profile, stock_row(stock, index)->function);
    return stock_row(stock, index)->kind == CODE_NATIVE &&
           (strstr(function->name, ".cold") || strstr(function->linkage_name, ".cold"));
}

/* Labels are known only once all code is. One file is for a function's body, not its cold part. */
static void narrow(struct stock *stock, const struct request *request)
{
    bool has_body = false;
    for (size_t i = 0; i < stock->ids->len; i++)
        has_body |= !is_cold_part(stock, i);
    for (size_t i = stock->ids->len; i-- > 0;) {
        uint32_t id = g_array_index(stock->ids, uint32_t, i);
        if (code_list_matches(stock->profile, id, request->choice) &&
            (request->all || !has_body || !is_cold_part(stock, i)))
            continue;
        g_array_remove_index(stock->ids, i);
        if (stock->subjects)
            g_ptr_array_remove_index(stock->subjects, i);
    }
}

static bool explain_nothing(const struct stock *stock, struct code_choice choice, GError **error)
{
    for (uint32_t id = 1; id < stock->profile->codes->len; id++)
        if (code_list_matches(stock->profile, id, (struct code_choice){.pattern = choice.pattern}))
            return error_set(error, "there is no machine code of '%s'%s; %s", choice.pattern,
                             choice.tier ? " in that tier" : "",
                             stock->subjects
                                 ? "'jitscope code -p PID' lists what there is"
                                 : "a recording keeps only what was sampled, so try -p PID");
    return filter_no_function(stock->profile, choice.pattern, error);
}

/* The version in use: in a recording, the one with the most samples. */
static bool choose(const struct stock *stock, size_t *chosen, GError **error)
{
    uint64_t most = 0;
    for (size_t i = 0; i < stock->ids->len; i++) {
        if (stock_label(stock, i) != stock_label(stock, 0) ||
            (stock->subjects && stock_row(stock, i)->function != stock_row(stock, 0)->function))
            return error_set(error,
                             "both '%s' (0x%" PRIx64 ") and '%s' (0x%" PRIx64
                             ") match; name one function, give its address, or use --all",
                             stock_label(stock, 0), stock_row(stock, 0)->address,
                             stock_label(stock, i), stock_row(stock, i)->address);
        uint64_t samples =
            listing_index_samples(stock->index, g_array_index(stock->ids, uint32_t, i));
        *chosen = samples >= most ? i : *chosen;
        most = MAX(most, samples);
    }
    unsigned index;
    if (stock->subjects &&
        g_ptr_array_find(stock->subjects, subject_in_use(stock->subjects), &index))
        *chosen = index;
    return true;
}

static bool write_one(const struct stock *stock, size_t index, const char *path, GError **error)
{
    const struct subject *subject = stock->subjects ? stock->subjects->pdata[index] : NULL;
    const struct profile_code *row = stock_row(stock, index);
    struct dump_request request = {stock->index, g_array_index(stock->ids, uint32_t, index),
                                   subject ? subject->pins : NULL,
                                   subject ? &subject->process->target : NULL};
    g_autofree char *text = dump_text(&request, error);
    if (!text)
        return error_prefix(error, "cannot dump %s", stock_label(stock, index));
    AUTO(output_file) file = output_file_create(path, error);
    if (!file)
        return false;
    fputs(text, file->stream);
    g_autofree char *printable_path = text_printable(path, strlen(path));
    json_array_append_new(stock->written,
                          json_pack("{ss ss so sI ss}", "name", stock_label(stock, index), "tier",
                                    row->tier, "address", json_address(row->address), "size",
                                    (json_int_t)row->size, "path", printable_path));
    return output_file_commit(file, error);
}

static bool write_chosen(const struct stock *stock, const char *path, GError **error)
{
    size_t index = 0;
    if (!choose(stock, &index, error) || !write_one(stock, index, path, error))
        return false;
    const struct subject *subject = stock->subjects ? stock->subjects->pdata[index] : NULL;
    const struct profile_code *row = stock_row(stock, index);
    g_autofree char *choice = g_strdup_printf(", the one of %u versions that %s", stock->ids->len,
                                              subject ? "is in use" : "has the most samples");
    cli_say("dumped %s (%s, %s bytes at 0x%" PRIx64 ")%s", stock_label(stock, index), row->tier,
            TEXT_COUNT(row->size), row->address, stock->ids->len > 1 ? choice : "");
    if (subject && subject->edit)
        cli_say("it has an edit, which the file leaves out");
    if (subject && subject->pins->refusal)
        cli_say("warning: it cannot be edited: %s", subject->pins->refusal);
    return true;
}

static bool write_all(const struct stock *stock, const char *folder, GError **error)
{
    if (!destination_make_folder(folder, error))
        return false;
    for (size_t i = 0; i < stock->ids->len; i++) {
        const struct profile_code *row = stock_row(stock, i);
        g_autofree char *name = g_strdup_printf(
            "%.100s-%zu.s", profile_function(stock->profile, row->function)->name, i + 1);
        g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!write_one(stock, i, path, error))
            return false;
    }
    cli_say("dumped %s versions into %s", TEXT_COUNT(stock->ids->len), folder);
    return true;
}

static bool dump(const struct request *request, GError **error)
{
    AUTO_CLEAR(live_process) live = {0};
    AUTO_CLEAR(stock) stock = {.ids = g_array_new(false, false, sizeof(uint32_t)),
                               .written = json_array()};
    if (request->pid ? !live_process_open(&live, request->pid, error)
                     : !stock_from_file(&stock, request, error))
        return false;
    if (request->pid)
        stock_from_process(&stock, live.process, request->choice);
    narrow(&stock, request);
    if (stock.ids->len == 0) {
        explain_nothing(&stock, request->choice, error);
        return request->pid && live_process_explain(&live, error);
    }
    stock.index = listing_index_create(stock.profile);
    if (!(request->all ? write_all : write_chosen)(&stock, request->output ?: "-", error))
        return false;
    if (request->json)
        cli_print_json(json_pack("{sO}", "functions", stock.written));
    return true;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    return parse(command, argc, argv, &request, &error) && dump(&request, &error) ? EXIT_SUCCESS
                                                                                  : cli_fail(error);
}

const struct command command_dump = {
    .name = "dump",
    .rank = 80,
    .operands = "(FILE | -p PID) PATTERN",
    .summary = "Write a function as assembly that you can edit",
    .examples = "  jitscope dump -p 1234 'Foo.bar' -o bar.s\n"
                "  jitscope dump profile.jitscope 'Foo.bar' -o bar.s",
    .run = run,
};
