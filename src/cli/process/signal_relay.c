#include "cli/process/signal_relay.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/files/file.h"
#include "base/spawn.h"
#include "target/launch.h"
#include "target/status.h"

/* It is another program, so that `pkill jitscope` misses it, and it ends when we close its input.
 */
static void start_witness(struct signal_relay *relay)
{
    int ends[2];
    relay->witness = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_CLOSE int theirs = ends[0];
    AUTO_CLOSE int ours = ends[1];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    spawn_close_from(&files, STDERR_FILENO);

    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    if (posix_spawn(&relay->witness, "/bin/cat", &files, &attributes, (char *[]){"cat", NULL},
                    (char *[]){NULL}) == 0)
        relay->witness_input = g_steal_fd(&ours);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
}

static void end_witness(struct signal_relay *relay)
{
    if (!relay->witness)
        return;
    if (waitpid(relay->witness, NULL, WNOHANG) == 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    close(relay->witness_input);
    relay->witness = 0;
}

void signal_relay_init(struct signal_relay *relay, pid_t child)
{
    *relay = (struct signal_relay){.child = child};
    start_witness(relay);
}

void signal_relay_clear(struct signal_relay *relay)
{
    end_witness(relay);
    relay->child = 0;
}

/* The kernel goes through a group from its youngest member, so the witness has it before we do. */
static bool has_witness_seen(struct signal_relay *relay, int number)
{
    g_autofree char *status = relay->witness ? status_read(relay->witness) : NULL;
    uint64_t seen = status_signals(status, "ShdPnd") | relay->seen;
    relay->seen = seen & ~STATUS_SIGNAL(number);
    if (!(seen & STATUS_SIGNAL(number)))
        return false;
    /* A pending signal cannot be taken back. */
    struct signal_relay used = *relay;
    start_witness(relay);
    end_witness(&used);
    return true;
}

static bool was_sent_to_group(struct signal_relay *relay, const siginfo_t *signal)
{
    /* When a terminal goes away, it tells only the leader of its session. */
    bool is_hangup = signal->si_signo == SIGHUP && getsid(0) == getpid();
    return has_witness_seen(relay, signal->si_signo) ||
           (signal->si_code == SI_KERNEL && !is_hangup);
}

/* Without us, a child that has made a group of its own would have been the shell's job. */
static pid_t job_of(pid_t child)
{
    return getpgid(child) == child ? -child : child;
}

void signal_relay_pass_on(struct signal_relay *relay, const siginfo_t *signal)
{
    if (!relay->child)
        return;
    relay->wants_to_suspend |= signal->si_signo == SIGTSTP;
    if (!was_sent_to_group(relay, signal))
        kill(relay->child, signal->si_signo);
    else if (getpgid(relay->child) != getpgrp())
        kill(job_of(relay->child), signal->si_signo);
}

static int stop_signal_of(pid_t child)
{
    siginfo_t info = {0};
    bool is_stopped = child && waitid(P_PID, child, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
                      info.si_pid && info.si_code == CLD_STOPPED;
    return is_stopped ? info.si_status : 0;
}

static bool is_in_foreground(void)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return tcgetpgrp(terminal) == getpgrp();
}

/* A program that reads keys itself takes Ctrl-Z for a key, and then stops only itself. */
bool signal_relay_is_suspended(const struct signal_relay *relay)
{
    int number = stop_signal_of(relay->child);
    return number && (relay->wants_to_suspend || (number == SIGTSTP && is_in_foreground()));
}

static void take_default_action(int number)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void signal_relay_suspend(struct signal_relay *relay)
{
    take_default_action(SIGTSTP);
    relay->wants_to_suspend = false;
    if (stop_signal_of(relay->child))
        kill(job_of(relay->child), SIGCONT);
}

bool signal_relay_await(struct signal_relay *relay, const sigset_t *handled, int last, int *status)
{
    *status = 0;
    for (siginfo_t signal; waitpid(relay->child, status, WNOHANG) == 0;) {
        if (signal_relay_is_suspended(relay))
            signal_relay_suspend(relay);
        int number = sigwaitinfo(handled, &signal);
        if (number == last)
            return false;
        if (number > 0 && number != SIGCHLD && number != SIGPIPE)
            signal_relay_pass_on(relay, &signal);
    }
    return true;
}

void signal_relay_end_like(int status)
{
    if (!(status & LAUNCH_KILLED))
        return;
    /* Our core would replace the program's. A limit does not hold for one that is piped. */
    prctl(PR_SET_DUMPABLE, 0);
    fflush(NULL);
    take_default_action(status - launch_killed_status(0));
}
