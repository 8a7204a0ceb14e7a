#include "target/stop/blocked.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/auto.h"
#include "base/clock.h"
#include "target/open_file.h"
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
    *thread = (struct blocked_thread){call.call, call.sp, call.pc, schedule.runs};
    return true;
}

bool blocked_thread_is_unchanged(pid_t pid, pid_t tid, const struct blocked_thread *thread)
{
    struct blocked_thread now;
    return blocked_thread_read(pid, tid, &now) && memcmp(&now, thread, sizeof now) == 0;
}

/* When the thread last ran, on the scheduler's clock of its processor; or 0. */
static uint64_t read_last_run(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/sched", tid), *text = NULL;
    const char *line =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "\nse.exec_start ") : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? (uint64_t)(g_ascii_strtod(colon + 1, NULL) * MILLISECOND) : 0;
}

/* Each processor has its own such clock, and only a thread that runs there can read it. */
uint64_t blocked_thread_since(pid_t tid)
{
    AUTO_CLEAR(task) task;
    task_init(&task, tid, tid);
    struct task_status status;
    cpu_set_t usual, only;
    uint64_t then = read_last_run(tid);
    if (!then || !task_read_status(&task, &status) || sched_getaffinity(0, sizeof usual, &usual))
        return 0;
    CPU_ZERO(&only);
    CPU_SET(status.processor, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        return 0;
    clock_read(CLOCK_THREAD_CPUTIME_ID); /* which brings our own account up to date */
    uint64_t own = read_last_run(gettid()), now = clock_now();
    sched_setaffinity(0, sizeof usual, &usual);
    return own >= then && own - then < now ? now - (own - then) : 0;
}

bool blocked_thread_can_be_stopped(pid_t pid, const struct blocked_thread *thread)
{
    switch (thread->call.number) {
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
        return (int)thread->call.arguments[3] < 0;
    case SYS_rt_sigtimedwait:
        return !thread->call.arguments[2];
    case SYS_read:
        return open_file_kind(pid, (int)thread->call.arguments[0]) == OPEN_FILE_PIPE;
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
