#include "target/status.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

char *status_read(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
    char *status;
    return g_file_get_contents(path, &status, NULL, NULL) ? status : NULL;
}

static const char *find_value(const char *status, const char *key)
{
    g_autofree char *label = g_strconcat("\n", key, ":\t", NULL);
    const char *line = status ? strstr(status, label) : NULL;
    return line ? line + strlen(label) : NULL;
}

int64_t status_number(const char *status, const char *key, int64_t fallback)
{
    const char *value = find_value(status, key);
    if (!value)
        return fallback;
    const char *word = strchrnul(value, '\n');
    while (g_ascii_isdigit(word[-1]))
        word--;
    return g_ascii_strtoll(word, NULL, 10);
}

uint64_t status_signals(const char *status, const char *key)
{
    return g_ascii_strtoull(find_value(status, key) ?: "0", NULL, 16);
}

uint64_t status_ignored_signals(const char *status)
{
    const uint64_t by_default = STATUS_SIGNAL(SIGCHLD) | STATUS_SIGNAL(SIGCONT) |
                                STATUS_SIGNAL(SIGURG) | STATUS_SIGNAL(SIGWINCH);
    return status_signals(status, "SigIgn") | (by_default & ~status_signals(status, "SigCgt"));
}

char status_state(const char *status)
{
    return *(find_value(status, "State") ?: "X");
}

int64_t status_read_number(pid_t tid, const char *key)
{
    g_autofree char *status = status_read(tid);
    return status_number(status, key, -1);
}

static int64_t count_filters(pid_t tid)
{
    g_autofree char *status = status_read(tid);
    if (!status_number(status, "Seccomp", 0))
        return 0;
    return status_number(status, "Seccomp_filters", 1) ?: INT64_MAX;
}

bool status_has_own_filter(pid_t tid)
{
    return count_filters(tid) > count_filters(getpid());
}
