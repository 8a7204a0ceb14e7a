#include "cli/pager.h"

#include <signal.h>
#include <unistd.h>

#include "base/error.h"

void pager_options_clear(struct pager_options *options)
{
    g_free(options->colour);
}

bool pager_options_check(const struct pager_options *options, GError **error)
{
    const char *const choices[] = {"auto", "always", "never", NULL};
    return !options->colour || g_strv_contains(choices, options->colour) ||
           error_set_code(error, ERROR_USAGE, "--color takes auto, always or never, not '%s'",
                          options->colour);
}

bool pager_is_capable_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool pager_wants_colour(const struct pager_options *options, FILE *stream)
{
    if (options->colour && !g_str_equal(options->colour, "auto"))
        return g_str_equal(options->colour, "always");
    const char *refusal = g_getenv("NO_COLOR");
    return pager_is_capable_terminal(stream) && (!refusal || !*refusal);
}

/* A shell would start, fail to find the pager, and take the output with it. */
static bool can_run(const char *command)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        return false;
    g_autofree char *path = g_find_program_in_path(words[0]);
    return path != NULL;
}

FILE *pager_open(const struct pager_options *options)
{
    const char *command = g_getenv("JITSCOPE_PAGER");
    command = command ? command : g_getenv("PAGER");
    command = command ? command : "less";
    if (options->no_pager || !pager_is_capable_terminal(stdout) || !can_run(command))
        return stdout;
    /* Quit if it fits one screen, pass colour, do not wrap, and leave the text on the screen. */
    g_setenv("LESS", "FRSX", false);
    g_setenv("LESSCHARSET", "utf-8", false);
    FILE *stream = popen(command, "we");
    if (!stream)
        return stdout;
    /* Leaving the pager early is no failure, and Ctrl-C is the pager's to handle. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    return stream;
}

void pager_close(FILE *stream)
{
    if (stream != stdout)
        pclose(stream);
}
