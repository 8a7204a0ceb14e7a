#include "target/launch.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files/file.h"

char *launch_find_program(const char *name, GError **error)
{
    char *path = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);
    if (!path)
        error_set(error, "cannot run '%s': command not found; check its spelling and your PATH",
                  name);
    return path;
}

static G_NORETURN void run_child(int channel, const char *program, char **arguments,
                                 char **environment, const sigset_t *mask)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(program, arguments, environment);
        int failure = errno;
        send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(127);
}

bool launch_prepare(struct launch *launch, const char *program, char **arguments,
                    char **environment, const sigset_t *mask, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set_errno(error, "cannot start '%s'", arguments[0]);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_set_errno(error, "cannot start '%s'", arguments[0]);
    if (pid == 0) {
        close(ours);
        run_child(theirs, program, arguments, environment, mask);
    }
    /* If our parent left SIGCHLD ignored, the child's status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    *launch = (struct launch){pid, g_steal_fd(&ours), g_strdup(arguments[0])};
    return true;
}

bool launch_release(struct launch *launch, GError **error)
{
    AUTO_CLOSE int channel = g_steal_fd(&launch->channel);
    int failure;
    send(channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(channel, &failure, sizeof failure)) != sizeof failure)
        return true;
    return error_set(error, "cannot run '%s': %s; %s", launch->name, g_strerror(failure),
                     failure == EACCES ? "check that it is an executable file (chmod +x)"
                                       : "check the path, and the interpreter if it is a script");
}

bool launch_has_ended(const struct launch *launch, int *status)
{
    siginfo_t info = {0};
    if (waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid ||
        info.si_code == CLD_TRAPPED) /* a tracer hears of stops without asking */
        return false;
    *status = info.si_code == CLD_EXITED ? info.si_status : launch_killed_status(info.si_status);
    return true;
}

void launch_clear(struct launch *launch)
{
    if (!launch->pid)
        return;
    bool released = launch->channel < 0;
    if (!released)
        shutdown(launch->channel, SHUT_RDWR);
    file_close(&launch->channel);
    waitpid(launch->pid, NULL, released ? WNOHANG : 0);
    g_free(launch->name);
    *launch = (struct launch){0};
}
