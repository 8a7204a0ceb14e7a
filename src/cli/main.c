#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "base/files/own_program.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/exhaustion.h"
#include "cli/fetching.h"
#include "cli/manual.h"
#include "cli/process/signal_relay.h"
#include "code/debug/debuginfod_fetch.h"
#include "runtime/host.h"

static void print_help(FILE *stream)
{
    g_autofree const struct command **commands = commands_list();
    fputs("usage: jitscope COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; commands[i]; i++)
        fprintf(stream, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with:  jitscope record -o flames.html -- PROGRAM ARG...\n"
          "'jitscope COMMAND --help' lists a command's options.\n",
          stream);
}

static int run_command(int argc, char **argv)
{
    const struct command *command = commands_find(argv[0]);
    if (command) {
        g_autoptr(GError) error = NULL;
        if (!fetching_begin(&error))
            return cli_fail(error);
        command = commands_form(command, argc, argv);
        int status = command->run(command, argc, argv);
        fetching_end();
        return status;
    }
    g_autofree char *near = commands_near(argv[0]);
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
    /* These serve ourselves, the shells' scripts and the build, and are no part of the interface.
     */
    if (g_str_equal(argv[1], DEBUGINFOD_FETCH_COMMAND) && argc == 3)
        debuginfod_fetch_serve(argv[2]);
    if (g_str_equal(argv[1], "__complete"))
        return completion_print(argc - 2, argv + 2);
    if (g_str_equal(argv[1], "__manual"))
        return manual_print(argv[2]);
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

/* As the last thing at exit, so that a worker has told its parent first (cli/process/worker.h). */
static void end_like_program(int status, G_GNUC_UNUSED void *context)
{
    signal_relay_end_like(status);
}

int main(int argc, char **argv)
{
    on_exit(end_like_program, NULL);
    exhaustion_prepare();

    /* Only the character set: numbers and order must not vary with the user's language. */
    own_program_use_utf8();

    /* Left alone, this limit rises to 32 MB, and memory that a burst of samples took stays ours. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);

    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_say("cannot write standard output: %s", g_strerror(errno));
        return status ? status : EXIT_FAILURE;
    }
    return status;
}
