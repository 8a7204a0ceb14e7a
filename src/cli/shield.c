#include "cli/shield.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

G_NORETURN static void await_child(pid_t child, const sigset_t *handled)
{
    int status;
    while (waitpid(child, &status, WNOHANG) != child)
        if (sigwaitinfo(handled, NULL) != SIGCHLD)
            kill(child, SIGTERM);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

bool shield_enter(GError **error)
{
    const int signals[] = {SIGINT, SIGTERM, SIGCHLD};
    sigset_t handled, mask;
    sigemptyset(&handled);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaddset(&handled, signals[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &handled, &mask);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return error_set_errno(error, "cannot start a process");
    if (child > 0)
        await_child(child, &handled);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        raise(SIGTERM);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return true;
}
