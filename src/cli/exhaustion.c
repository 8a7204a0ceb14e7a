#include "cli/exhaustion.h"

#include <glib.h>
#include <jansson.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* GLib has no way to fail but a fatal message. There may be no memory to copy that. */
static void give_up(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                    const char *message, G_GNUC_UNUSED void *context)
{
    struct rlimit limit;
    bool is_capped = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    fprintf(stderr, "jitscope: %s%s\n", message,
            is_capped ? "; memory is limited by 'ulimit -v'" : "");
    _exit(EXIT_FAILURE);
}

static void let_write_fail(G_GNUC_UNUSED int number)
{
}

void exhaustion_prepare(void)
{
    const GLogLevelFlags fatal = G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION;
    g_log_set_handler("GLib", fatal, give_up, NULL);
    g_log_set_handler(NULL, fatal, give_up, NULL);

    /* Unlike ignoring a signal, a handler does not outlast an exec. */
    struct sigaction action;
    if (sigaction(SIGXFSZ, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(SIGXFSZ,
                  &(struct sigaction){.sa_handler = let_write_fail, .sa_flags = SA_RESTART}, NULL);

    /* Jansson would leave out whatever it had no memory for. */
    json_set_alloc_funcs(g_malloc, g_free);
}
