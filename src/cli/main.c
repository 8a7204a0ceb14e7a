#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "runtime/host.h"

#define ENTRY(name) extern const struct command command_##name;
#include "commands.inc"
#undef ENTRY

static const struct command *const commands[] = {
#define ENTRY(name) &command_##name,
#include "commands.inc"
#undef ENTRY
};

enum {
    COMMAND_COUNT = G_N_ELEMENTS(commands)
};

static int compare_ranks(const void *a, const void *b)
{
    return (*(const struct command *const *)a)->rank - (*(const struct command *const *)b)->rank;
}

static void print_help(FILE *stream)
{
    const struct command *ranked[COMMAND_COUNT];
    memcpy(ranked, commands, sizeof ranked);
    qsort(ranked, COMMAND_COUNT, sizeof *ranked, compare_ranks);

    fputs("usage: jitscope COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-12s%s\n", ranked[i]->name, ranked[i]->summary);
    fputs("\nStart with:  jitscope record -o flames.html -- PROGRAM ARG...\n"
          "'jitscope COMMAND --help' lists a command's options.\n",
          stream);
}

static int run_command(int argc, char **argv)
{
    const char *names[COMMAND_COUNT];
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (g_str_equal(argv[0], commands[i]->name))
            return commands[i]->run(commands[i], argc, argv);
        names[i] = commands[i]->name;
    }
    g_autofree char *near = text_near_names(argv[0], names, COMMAND_COUNT, 1);
    if (near)
        cli_say("no command '%s'; did you mean %s?", argv[0], near);
    else
        cli_say("no command '%s'; see 'jitscope --help'", argv[0]);
    return EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(argv[1], "help") && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1]))
        print_help(stdout);
    else if (g_str_equal(argv[1], "--version"))
        puts("jitscope " JITSCOPE_VERSION);
    else
        return run_command(argc - 1, argv + 1);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    runtime_stand_in(argv);

    /* Only the character set: numbers and order must not vary with the user's language. */
    setlocale(LC_CTYPE, "C.UTF-8");

    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_say("cannot write standard output: %s", g_strerror(errno));
        return status ? status : EXIT_FAILURE;
    }
    return status;
}
