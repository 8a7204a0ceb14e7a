#include "cli/completion.h"

#include <string.h>

#include "cli/commands.h"
#include "export/coverage/coverage_export.h"
#include "export/export.h"
#include "view/report/breakdown.h"

struct line {
    char **words;
    int count;
    bool is_on_coverage;
};

static void print_list(const char *list)
{
    g_auto(GStrv) words = g_strsplit(list, ", ", -1);
    for (char **word = words; *word; word++)
        puts(*word);
}

static void print_choices(const struct line *line, const char *placeholder)
{
    puts("words");
    if (g_str_equal(placeholder, "FORMAT")) {
        g_autofree char *names = export_format_names();
        print_list(line->is_on_coverage ? COVERAGE_FORMAT_NAMES : names);
    } else if (g_str_equal(placeholder, "TRAIT") && line->is_on_coverage) {
        print_list("module, file, function, line, branch");
    } else if (g_str_equal(placeholder, "TRAIT")) {
        for (enum breakdown_trait trait = 0; trait < BREAKDOWN_TRAIT_COUNT; trait++)
            puts(breakdown_trait_name(trait));
    } else if (g_str_equal(placeholder, "WHEN")) {
        print_list("auto, always, never");
    } else if (g_str_equal(placeholder, "ENGINE")) {
        print_list("auto, perf, ptrace");
    } else if (g_str_equal(placeholder, "COLUMN")) {
        print_list("self, total");
    }
}

/* By the name that --help gives the value. */
static void print_values(const struct line *line, const char *placeholder)
{
    if (g_str_has_prefix(placeholder, "FILE") || g_str_equal(placeholder, "OUT"))
        puts("files");
    else if (g_str_equal(placeholder, "FOLDER"))
        puts("folders");
    else if (g_str_equal(placeholder, "PID"))
        puts("processes");
    else
        print_choices(line, placeholder);
}

static const GOptionEntry *find_option(const GOptionEntry *options, const char *word)
{
    for (; word[0] == '-' && word[1] && options->long_name; options++)
        if (word[1] == '-' ? g_str_equal(word + 2, options->long_name)
                           : word[1] == options->short_name && !word[2])
            return options;
    return NULL;
}

static void print_options(const GOptionEntry *options)
{
    puts("words\n--help:Show the options, with examples");
    for (; options->long_name; options++) {
        printf("--%s:%s\n", options->long_name, options->description);
        if (options->short_name)
            printf("-%c:%s\n", options->short_name, options->description);
    }
}

static void complete_argument(const struct command *command, const GOptionEntry *options,
                              void *context)
{
    const struct line *line = context;
    int last = line->count - 1;
    for (int i = 1; i < last; i++) {
        if (g_str_equal(line->words[i], "--")) {
            if (strstr(command->operands, "COMMAND"))
                printf("command %d\n", i + 2);
            else
                puts("files");
            return;
        }
    }
    /* Bash makes three words of --format=html. */
    int before = last - 1 - g_str_equal(line->words[last - 1], "=");
    const GOptionEntry *option = find_option(options, line->words[before]);
    if (option && option->arg_description)
        print_values(line, option->arg_description);
    else if (line->words[last][0] == '-' || !*command->operands)
        print_options(options);
    else
        puts(g_str_equal(command->operands, "PID") ? "processes" : "files");
}

static void print_commands(const char *word)
{
    puts("words");
    if (word[0] == '-') {
        puts("--help:List the commands\n--version:Print the version");
        return;
    }
    g_autofree const struct command **commands = commands_list();
    for (size_t i = 0; commands[i]; i++)
        printf("%s:%s\n", commands[i]->name, commands[i]->summary);
}

int completion_print(int count, char **words)
{
    if (count == 0)
        return EXIT_USAGE;
    if (count == 1 || (count == 2 && g_str_equal(words[0], "help"))) {
        print_commands(words[count - 1]);
        return EXIT_SUCCESS;
    }
    const struct command *command = commands_find(words[0]);
    if (!command)
        return EXIT_USAGE;
    const struct command *form = commands_form(command, count - 1, words);
    struct line line = {words, count, .is_on_coverage = form != command};
    return commands_show_options(form, &(struct command_reader){complete_argument, &line});
}
