#include "cli/cli.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/advice.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "base/files/user.h"
#include "base/text.h"
#include "cli/read_progress.h"
#include "cli/repeats.h"
#include "import/import.h"
#include "view/reshape.h"

/* No failure: it ends a command whose options have gone to a reader. */
#define OPTIONS_WERE_READ g_quark_from_static_string("jitscope-options-were-read")

void cli_say(const char *format, ...)
{
    g_autofree char *message = TEXT_FROM_ARGUMENTS(format);
    g_autofree char *printable = text_printable(message, strlen(message));
    fprintf(stderr, "jitscope: %s\n", printable);
}

void cli_warn(const GPtrArray *warnings)
{
    for (size_t i = 0; i < warnings->len; i++)
        cli_say("warning: %s", (const char *)warnings->pdata[i]);
}

int cli_fail(const GError *error)
{
    if (error->domain == OPTIONS_WERE_READ)
        return EXIT_SUCCESS;
    cli_say("%s", error->message);
    return g_error_matches(error, JITSCOPE_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}

int cli_usage(const struct command *command, const char *format, ...)
{
    g_autofree char *message = TEXT_FROM_ARGUMENTS(format);
    cli_say("%s; see 'jitscope %s --help'", message, command->name);
    return EXIT_USAGE;
}

void cli_print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(value);
}

static void add_options(GArray *all, const GOptionEntry *options)
{
    for (; options->long_name; options++)
        g_array_append_vals(all, options, 1);
}

static void add_filter_options(GArray *all, struct cli_filter_options *filter)
{
    const GOptionEntry options[] = {
        {"thread", 't', 0, G_OPTION_ARG_FILENAME, &filter->thread,
         "Keep the threads with this id, process id or name (a glob)", "THREAD"},
        {"time", 0, 0, G_OPTION_ARG_FILENAME, &filter->time,
         "Keep a range of seconds, as in 1.5-3, 2- or -500ms", "FROM-TO"},
        {"tier", 0, 0, G_OPTION_ARG_FILENAME, &filter->tier,
         "Keep the samples taken in code of this tier", "TIER"},
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &filter->state,
         "Keep the samples of threads that were running, waiting or blocked", "STATE,..."},
        {"event", 0, 0, G_OPTION_ARG_FILENAME, &filter->event,
         "Show this event: weigh the samples by its counts, or take its own samples", "EVENT"},
        {"focus", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->focus,
         "Keep the samples in or under a function that matches; may be repeated", "PATTERN"},
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->exclude,
         "Drop the samples in or under a function that matches; may be repeated", "PATTERN"},
        {"own", 0, 0, G_OPTION_ARG_NONE, &filter->is_own,
         "Charge the runtime's helpers, libc and the kernel to the program's function that called "
         "them",
         NULL},
        {"no-inline", 0, 0, G_OPTION_ARG_NONE, &filter->has_no_inlining,
         "Charge inlined calls to the function that they were compiled into", NULL},
        {0},
    };
    add_options(all, options);
}

static bool takes_value(const GOptionEntry *options, const char *word)
{
    for (; options->long_name; options++)
        if (word[1] == '-' ? g_str_equal(word + 2, options->long_name)
                           : word[strlen(word) - 1] == options->short_name &&
                                 !g_ascii_isdigit(word[2 % strlen(word)]))
            return options->arg != G_OPTION_ARG_NONE;
    return false;
}

/* As with perf and time, what follows a program's name is the program's, dashes or not. */
static char **find_bare_command(const GOptionEntry *options, int argc, char **argv)
{
    int first = 1;
    while (first < argc && argv[first][0] == '-' && argv[first][1] &&
           !g_str_equal(argv[first], "--"))
        first += 1 + takes_value(options, argv[first]);
    if (first >= argc || argv[first][0] == '-')
        return NULL;
    g_autofree char *program = g_find_program_in_path(argv[first]);
    return program || !g_strv_contains((const char *const *)argv + first, "--") ? argv + first
                                                                                : NULL;
}

bool cli_parse(const struct command *command, int argc, char **argv, const GOptionEntry *options,
               struct cli_filter_options *filter, struct cli_arguments *arguments, GError **error)
{
    g_autoptr(GArray) all = g_array_new(true, true, sizeof *options);
    add_options(all, options);
    if (filter)
        add_filter_options(all, filter);
    if (command->reader) {
        command->reader->read(command, (GOptionEntry *)all->data, command->reader->context);
        g_set_error_literal(error, OPTIONS_WERE_READ, 0, "");
        return false;
    }

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    char **bare = command->takes_bare_command
                      ? find_bare_command((GOptionEntry *)all->data, argc, argv)
                      : NULL;
    for (int i = 0; i < argc && !arguments->launch; i++) {
        if (argv + i == bare) {
            arguments->launch = bare;
        } else if (g_str_equal(argv[i], "--")) {
            arguments->launch = argv + i + 1;
        } else if (argv[i][0] == '-' && g_ascii_isalpha(argv[i][1]) &&
                   g_ascii_isdigit(argv[i][2])) {
            /* GLib does not know the habit of writing -F999. */
            g_strv_builder_add_many(builder, (char[]){'-', argv[i][1], '\0'}, argv[i] + 2, NULL);
        } else {
            g_strv_builder_add(builder, argv[i]);
        }
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);

    if (!repeats_check((GOptionEntry *)all->data, words, error))
        return false;

    g_autofree char *program = g_strconcat("jitscope ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, (GOptionEntry *)all->data, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause))
        return error_set_code(error, ERROR_USAGE, "%s; see '%s --help'", cause->message, program);
    arguments->operands = g_strdupv(words + 1);
    arguments->operand_count = g_strv_length(arguments->operands);
    return true;
}

void cli_add_operands(struct cli_arguments *arguments, char *const *words)
{
    for (char *const *word = words; word && *word; word++) {
        arguments->operands = g_renew(char *, arguments->operands, arguments->operand_count + 2);
        arguments->operands[arguments->operand_count++] = g_strdup(*word);
        arguments->operands[arguments->operand_count] = NULL;
    }
}

bool cli_limit_operands(struct cli_arguments *arguments, int limit, GError **error)
{
    cli_add_operands(arguments, g_steal_pointer(&arguments->launch));
    if (arguments->operand_count > limit)
        return error_set_code(error, ERROR_USAGE, "unexpected operand '%s'; see '%s --help'",
                              arguments->operands[limit], g_get_prgname());
    return true;
}

/* `annotate main` means the function, even beside a program or a folder of that name. */
static bool may_be_profile(const char *word)
{
    return g_str_equal(word, "-") || g_str_has_suffix(word, ".jitscope") ||
           (g_file_test(word, G_FILE_TEST_EXISTS) && !g_file_test(word, G_FILE_TEST_IS_DIR) &&
            !g_file_test(word, G_FILE_TEST_IS_EXECUTABLE));
}

static bool is_lone_pattern(const struct cli_arguments *arguments)
{
    const char *first = arguments->operands[0];
    return arguments->operand_count == 1 &&
           g_file_test(CLI_DEFAULT_RECORDING, G_FILE_TEST_EXISTS) && !strchr(first, '/') &&
           !may_be_profile(first);
}

const char *cli_split_operands(const struct cli_arguments *arguments, const char **pattern)
{
    const char *first = arguments->operands[0];
    bool has_file = first && !is_lone_pattern(arguments);
    *pattern = has_file ? arguments->operands[1] : first;
    return has_file ? first : CLI_DEFAULT_RECORDING;
}

char *cli_take_pattern(struct cli_arguments *arguments)
{
    int last = arguments->operand_count - 1;
    if (last < 1 ? !is_lone_pattern(arguments) : may_be_profile(arguments->operands[last]))
        return NULL;
    arguments->operand_count--;
    return g_steal_pointer(&arguments->operands[last]);
}

void cli_arguments_clear(struct cli_arguments *arguments)
{
    g_strfreev(arguments->operands);
}

void cli_filter_options_clear(struct cli_filter_options *options)
{
    g_free(options->thread);
    g_free(options->time);
    g_free(options->tier);
    g_free(options->state);
    g_free(options->event);
    g_strfreev(options->focus);
    g_strfreev(options->exclude);
}

bool cli_overwrites_input(const char *output, char *const *inputs, const char *fallback)
{
    for (char *const *input = inputs; output && *input; input++)
        if (file_same(*input, output))
            return true;
    return output && !*inputs && file_same(fallback, output);
}

bool cli_parse_duration(const char *option, const char *text, uint64_t *duration, GError **error)
{
    static const struct {
        const char *suffix;
        uint64_t length;
    } units[] = {
        {"", SECOND}, {"s", SECOND}, {"ms", MILLISECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND},
    };
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);
    for (size_t i = 0; suffix != text && i < G_N_ELEMENTS(units); i++) {
        double length = number * units[i].length;
        if (g_str_equal(suffix, units[i].suffix) && length >= 0 && length < 0x1p62) {
            *duration = llround(length);
            return true;
        }
    }
    return error_set_code(error, ERROR_USAGE, "%s needs a time such as 2.5 or 300ms, not '%s'",
                          option, text);
}

static bool parse_time_range(const char *text, struct filter *filter, GError **error)
{
    g_auto(GStrv) ends = g_strsplit_set(text, "-,:", 2);
    if (g_strv_length(ends) != 2)
        return error_set_code(error, ERROR_USAGE, "--time needs a range such as 1.5-3, not '%s'",
                              text);
    if ((*ends[0] && !cli_parse_duration("--time", ends[0], &filter->from, error)) ||
        (*ends[1] && !cli_parse_duration("--time", ends[1], &filter->to, error)))
        return false;
    if (*ends[1] && filter->to <= filter->from)
        return error_set_code(error, ERROR_USAGE, "--time %s ends before it starts", text);
    return true;
}

static bool parse_states(const char *text, struct filter *filter, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", 0);
    for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
        filter->states |= g_strv_contains((const char *const *)words, thread_state_name(state))
                          << state;
    if (filter->states && (guint)__builtin_popcount(filter->states) == g_strv_length(words))
        return true;
    return error_set_code(
        error, ERROR_USAGE,
        "--state takes running, waiting or blocked, or several with commas, not '%s'", text);
}

void cli_heed_owner(struct profile *profile, const char *path)
{
    struct stat status;
    if ((g_str_equal(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0)
        profile->info.user = user_narrow(profile->info.user, status.st_uid);
}

struct profile *cli_open_profiles(char *const *paths, const struct cli_filter_options *filter,
                                  GError **error)
{
    struct filter selection = {0};
    if (filter) {
        selection = (struct filter){.thread = filter->thread,
                                    .tier = filter->tier,
                                    .event = filter->event,
                                    .focus = (const char *const *)filter->focus,
                                    .exclude = (const char *const *)filter->exclude,
                                    .is_own = filter->is_own,
                                    .has_no_inlining = filter->has_no_inlining};
        if ((filter->time && !parse_time_range(filter->time, &selection, error)) ||
            (filter->state && !parse_states(filter->state, &selection, error)))
            return NULL;
    }
    read_progress_begin();
    AUTO(profile) profile = paths[0] ? import_open_all((const char *const *)paths, error)
                                     : import_open(CLI_DEFAULT_RECORDING, error);
    if (!profile)
        return NULL;
    cli_heed_owner(profile, paths[0] ?: CLI_DEFAULT_RECORDING);
    for (char *const *path = paths; *path; path++)
        cli_heed_owner(profile, *path);
    for (size_t i = 0; i < profile->warnings->len; i++)
        if (!advice_is_said_once(profile->warnings->pdata[i]))
            cli_say("warning: %s", (const char *)profile->warnings->pdata[i]);
    return filter_apply(&selection, profile, error) && reshape_apply(&selection, profile, error)
               ? g_steal_pointer(&profile)
               : NULL;
}

struct profile *cli_open_profile(const char *path, const struct cli_filter_options *filter,
                                 GError **error)
{
    return cli_open_profiles((char *[]){(char *)path, NULL}, filter, error);
}
