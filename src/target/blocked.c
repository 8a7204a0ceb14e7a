#include "target/blocked.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static char *read_task_file(pid_t pid, pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* Returns how many it read. */
static size_t read_numbers(pid_t pid, pid_t tid, const char *name, uint64_t *numbers, size_t limit)
{
    g_autofree char *text = read_task_file(pid, tid, name);
    size_t count = 0;
    for (char *next = text, *end; next && count < limit; next = end, count++) {
        numbers[count] = g_ascii_strtoull(next, &end, 0);
        if (end == next)
            break;
    }
    return count;
}

bool blocked_thread_read(pid_t pid, pid_t tid, struct blocked_thread *thread)
{
    uint64_t schedule[3] = {0}, numbers[9] = {0};
    read_numbers(pid, tid, "schedstat", schedule, G_N_ELEMENTS(schedule));
    size_t count = read_numbers(pid, tid, "syscall", numbers, G_N_ELEMENTS(numbers));
    if (count < 3)
        return false;
    *thread = (struct blocked_thread){numbers[0], .sp = numbers[count - 2],
                                      .pc = numbers[count - 1], .runs = schedule[2]};
    memcpy(thread->arguments, &numbers[1], sizeof thread->arguments);
    return thread->sp != 0;
}

bool blocked_thread_is_unchanged(pid_t pid, pid_t tid, const struct blocked_thread *thread)
{
    struct blocked_thread now;
    return blocked_thread_read(pid, tid, &now) && memcmp(&now, thread, sizeof now) == 0;
}

static bool is_pipe(pid_t pid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

bool blocked_thread_can_be_stopped(pid_t pid, const struct blocked_thread *thread)
{
    switch (thread->call) {
#ifdef SYS_poll /* newer architectures lack these */
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
#endif
    case -1:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return true;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)thread->arguments[3] < 0;
    case SYS_rt_sigtimedwait:
        return !thread->arguments[2];
    case SYS_read:
        return is_pipe(pid, thread->arguments[0]);
    default:
        return false;
    }
}

char blocked_thread_state(pid_t pid, pid_t tid)
{
    g_autofree char *text = read_task_file(pid, tid, "stat");
    const char *name_end = text ? strrchr(text, ')') : NULL;
    return name_end && name_end[1] ? name_end[2] : 0;
}
