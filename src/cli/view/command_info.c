#include "base/advice.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "view/summary/info.h"

static int run(const struct command *command, int argc, char **argv)
{
    gboolean json = false;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    AUTO_CLEAR(cli_filter_options) filter = {0};
    AUTO_CLEAR(cli_arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(command, argc, argv, options, &filter, &arguments, &error) ||
        !cli_limit_operands(&arguments, INT_MAX, &error))
        return cli_fail(error);
    AUTO(profile) profile = cli_open_profiles(arguments.operands, &filter, &error);
    if (!profile)
        return cli_fail(error);

    for (size_t i = 0; i < profile->warnings->len; i++)
        if (advice_is_said_once(profile->warnings->pdata[i]))
            cli_say("warning: %s", (const char *)profile->warnings->pdata[i]);
    if (json)
        cli_print_json(info_json(profile));
    else
        info_print(&(struct ink){stdout, pager_wants_colour(&(struct pager_options){0}, stdout)},
                   profile);
    return EXIT_SUCCESS;
}

const struct command command_info = {
    .name = "info",
    .rank = 20,
    .operands = "[FILE...]",
    .summary = "Say how good a recording is: rate, losses and whole stacks",
    .examples = "  jitscope info\n"
                "  jitscope info profile.jitscope --thread main --json",
    .run = run,
};
