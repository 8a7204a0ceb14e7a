#include "cli/process/worker.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/process/signal_relay.h"

static int await_child(pid_t child, sigset_t *handled, bool is_in_job)
{
    int status;
    if (is_in_job) {
        sigaddset(handled, SIGTSTP);
        sigprocmask(SIG_BLOCK, handled, NULL);
        AUTO_CLEAR(signal_relay) relay;
        signal_relay_init(&relay, child);
        signal_relay_await(&relay, handled, 0, &status);
        return status;
    }
    for (int number; waitpid(child, &status, WNOHANG) != child;)
        if (sigwait(handled, &number) == 0 && number != SIGCHLD)
            kill(child, SIGTERM);
    return status;
}

/* A worker that ends as its program did may die of a signal, and yet has finished its work. */
static void report_status(int status, void *shared)
{
    *(int *)shared = status;
}

G_NORETURN static void end_like_worker(int status, int reported, struct worker_rescue rescue)
{
    if (WIFSIGNALED(status) && rescue.run)
        rescue.run(rescue.context);
    signal_relay_end_like(reported);
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    if (WTERMSIG(status) != SIGTERM && WTERMSIG(status) != SIGPIPE)
        cli_say("our working process was ended (%s)%s", g_strsignal(WTERMSIG(status)),
                rescue.run ? "; the probes are out of the program, and the results are lost" : "");
    _exit(128 + WTERMSIG(status));
}

void worker_block_signals(const int *signals, sigset_t *blocked, sigset_t *original_mask)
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

static bool enter(bool is_in_job, struct worker_rescue rescue, GError **error)
{
    sigset_t handled, mask;
    signal(SIGCHLD, SIG_DFL);
    worker_block_signals((const int[]){SIGINT, SIGTERM, SIGQUIT, SIGCHLD, 0}, &handled, &mask);
    int *reported =
        mmap(NULL, sizeof *reported, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t parent = getpid(), child = reported == MAP_FAILED ? -1 : fork();
    if (child < 0)
        return error_set_errno(error, "cannot start a process");
    if (child > 0) {
        int status = await_child(child, &handled, is_in_job);
        end_like_worker(status, *reported, rescue);
    }
    on_exit(report_status, reported);
    if (!is_in_job)
        setsid();
    prctl(PR_SET_PDEATHSIG, is_in_job ? WORKER_ORPHANED : SIGTERM);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return true;
}

bool worker_enter(GError **error)
{
    return enter(false, (struct worker_rescue){0}, error);
}

bool worker_enter_in_job(GError **error)
{
    return enter(true, (struct worker_rescue){0}, error);
}

bool worker_enter_with_probes(bool is_in_job, struct worker_rescue rescue, GError **error)
{
    return enter(is_in_job, rescue, error);
}
