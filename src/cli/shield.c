#include "cli/shield.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/cli.h"

G_NORETURN static void await_child(pid_t child, const sigset_t *handled, bool is_in_job)
{
    int status;
    for (siginfo_t signal; waitpid(child, &status, WNOHANG) != child;) {
        if (sigwaitinfo(handled, &signal) < 0 || signal.si_signo == SIGCHLD)
            continue;
        if (!is_in_job)
            kill(child, SIGTERM);
        else if (signal.si_code != SI_KERNEL) /* the terminal tells the whole job */
            kill(child, signal.si_signo);
    }
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    if (WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGPIPE)
        cli_say("our working process was ended (%s), and may have left the program's code half "
                "changed; start the program again",
                g_strsignal(WTERMSIG(status)));
    _exit(128 + WTERMSIG(status));
}

void shield_block_signals(const int *signals, sigset_t *blocked, sigset_t *original_mask)
{
    sigemptyset(blocked);
    for (; *signals; signals++)
        sigaddset(blocked, *signals);
    /* A signal that is blocked arrives even if it is ignored. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(blocked, SIGHUP);
    sigprocmask(SIG_BLOCK, blocked, original_mask);
}

static bool enter(bool is_in_job, GError **error)
{
    sigset_t handled, mask;
    signal(SIGCHLD, SIG_DFL);
    shield_block_signals((const int[]){SIGINT, SIGTERM, SIGQUIT, SIGCHLD, 0}, &handled, &mask);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return error_set_errno(error, "cannot start a process");
    if (child > 0)
        await_child(child, &handled, is_in_job);
    if (!is_in_job)
        setsid();
    prctl(PR_SET_PDEATHSIG, is_in_job ? SHIELD_ORPHANED : SIGTERM);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return true;
}

bool shield_enter(GError **error)
{
    return enter(false, error);
}

bool shield_enter_in_job(GError **error)
{
    return enter(true, error);
}
