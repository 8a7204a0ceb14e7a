#include "target/blocked.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/auto.h"
#include "target/task.h"

bool blocked_thread_read(pid_t pid, pid_t tid, struct blocked_thread *thread)
{
    AUTO_CLEAR(task) task;
    task_init(&task, pid, tid);
    struct task_schedule schedule = {0};
    struct task_call call;
    task_read_schedule(&task, &schedule);
    if (task_locate(&task, &call) != TASK_BLOCKED)
        return false;
    *thread =
        (struct blocked_thread){call.number, .sp = call.sp, .pc = call.pc, .runs = schedule.runs};
    memcpy(thread->arguments, call.arguments, sizeof thread->arguments);
    return true;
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
    AUTO_CLEAR(task) task;
    task_init(&task, pid, tid);
    struct task_status status = {0};
    task_read_status(&task, &status);
    return status.state;
}
