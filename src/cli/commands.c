#include "cli/commands.h"

#include "base/text.h"
#include "cli/cover/coverage_commands.h"

#define ENTRY(name) extern const struct command command_##name;
#include "commands.inc"
#undef ENTRY

static const struct command *const commands[] = {
#define ENTRY(name) &command_##name,
#include "commands.inc"
#undef ENTRY
    NULL,
};

enum {
    COMMAND_COUNT = G_N_ELEMENTS(commands) - 1
};

static int compare_ranks(const void *a, const void *b)
{
    return (*(const struct command *const *)a)->rank - (*(const struct command *const *)b)->rank;
}

const struct command **commands_list(void)
{
    const struct command **ranked = g_memdup2(commands, sizeof commands);
    qsort(ranked, COMMAND_COUNT, sizeof *ranked, compare_ranks);
    return ranked;
}

const struct command *commands_find(const char *name)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (g_str_equal(name, commands[i]->name))
            return commands[i];
    return NULL;
}

char *commands_near(const char *name)
{
    const char *names[COMMAND_COUNT];
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        names[i] = commands[i]->name;
    return text_near_names(name, names, COMMAND_COUNT, 1);
}

const struct command *commands_form(const struct command *command, int argc, char **argv)
{
    return command->on_coverage && cli_means_coverage(argc, argv) ? command->on_coverage : command;
}

int commands_show_options(const struct command *command, const struct command_reader *reader)
{
    struct command copy = *command;
    copy.reader = reader;
    return copy.run(&copy, 1, (char *[]){(char *)command->name, NULL});
}
