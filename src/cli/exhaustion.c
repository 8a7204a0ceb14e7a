#include "cli/exhaustion.h"

#include <errno.h>
#include <glib.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/files/file.h"
#include "base/thread.h"

#define NO_MEMORY "jitscope: out of memory; raise 'ulimit -v', or work on less at once\n"
#define NO_THREAD "jitscope: cannot start a thread; raise 'ulimit -u' or 'ulimit -v'\n"
#define TOO_MANY "jitscope: the input has more entries than a table holds; work on less at once\n"

G_NORETURN static void give_up(const char *message)
{
    file_write_all(STDERR_FILENO, message, strlen(message));
    _exit(EXIT_FAILURE);
}

/* GLib has no way to fail but a fatal message. */
static GLogWriterOutput write_log(GLogLevelFlags level, const GLogField *fields, size_t count,
                                  void *context)
{
    static const char *const causes[][2] = {
        {"failed to allocate", NO_MEMORY},
        {"creating thread", NO_THREAD},
        {"would overflow", TOO_MANY},
    };
    for (size_t i = 0; level & G_LOG_LEVEL_ERROR && i < count; i++)
        for (size_t j = 0; g_str_equal(fields[i].key, "MESSAGE") && j < G_N_ELEMENTS(causes); j++)
            if (strstr(fields[i].value, causes[j][0]))
                give_up(causes[j][1]);
    return g_log_writer_default(level, fields, count, context);
}

/* With no memory even for its message GLib aborts, and elfutils may follow a null pointer. */
static void on_crash(int number)
{
    if (errno == ENOMEM)
        give_up(NO_MEMORY);
    raise(number);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void let_write_fail(G_GNUC_UNUSED int number)
{
}

/* Unlike ignoring a signal, a handler does not outlast an exec. */
static void handle_unless_ignored(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

void exhaustion_prepare(void)
{
    g_log_set_writer_func(write_log, NULL, NULL);
    if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) {
        handle_unless_ignored(SIGABRT, on_crash, SA_RESETHAND);
        /* The first thread's stack cannot grow either. */
        stack_t spare = {g_malloc(THREAD_SIGNAL_STACK_SIZE), .ss_size = THREAD_SIGNAL_STACK_SIZE};
        sigaltstack(&spare, NULL);
        handle_unless_ignored(SIGSEGV, on_crash, SA_RESETHAND | SA_ONSTACK);
    }
    handle_unless_ignored(SIGXFSZ, let_write_fail, SA_RESTART);
    /* Jansson would leave out whatever it had no memory for. */
    json_set_alloc_funcs(g_malloc, g_free);
}
