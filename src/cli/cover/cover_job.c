#include "cli/cover/cover_job.h"

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/process/worker.h"

bool cover_job_prepare_launch(const struct cover_job *job, struct launch *launch, GError **error)
{
    g_autofree char *program = launch_find_program(job->command[0], error);
    return program &&
           launch_prepare(launch, program, job->command, environ, &job->original_mask, error);
}

int cover_job_await_signal(const struct cover_job *job, struct signal_relay *relay,
                           uint64_t patience)
{
    siginfo_t signal;
    struct timespec wait = clock_to_timespec(patience);
    int number = sigtimedwait(&job->handled, &signal, &wait);
    if (number <= 0 || number == SIGCHLD || number == SIGPIPE)
        return 0;
    if (!relay->child || number == WORKER_ORPHANED)
        return number;
    signal_relay_pass_on(relay, &signal);
    return 0;
}

bool cover_job_finish(const struct cover_job *job, GError **error)
{
    if (*error || !output_file_commit(job->file, error)) {
        cli_fail(*error);
        return false;
    }
    cli_say("wrote %s; 'jitscope report %s' shows what ran", job->path, job->path);
    return true;
}

int cover_job_await_status(const struct cover_job *job, struct signal_relay *relay, int stop)
{
    int ending;
    return relay->child && !stop &&
                   signal_relay_await(relay, &job->handled, WORKER_ORPHANED, &ending)
               ? launch_shell_status(ending)
               : EXIT_SUCCESS;
}
