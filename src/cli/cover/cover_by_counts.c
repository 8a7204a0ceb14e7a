#include "arch/editing.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/cover/cover_job.h"
#include "patch/count/count_watch.h"
#include "record/recorder.h"

#define TICK (10 * MILLISECOND)

struct session {
    const struct cover_job *job;
    struct launch launch;
    struct start_hold start;
    struct signal_relay relay;
    int stop; /* the signal that told us to go, or 0 */
};

static void session_clear(struct session *session)
{
    start_hold_release(&session->start);
    signal_relay_clear(&session->relay);
    launch_clear(&session->launch);
}

static bool launch(struct session *session, GError **error)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    if (!cover_job_prepare_launch(session->job, &session->launch, error) ||
        !start_hold_launch(&session->start, &session->launch, editing->self_jump,
                           editing->self_jump_size, arch_host()->call_abi, error))
        return false;
    signal_relay_init(&session->relay, session->launch.pid);
    return true;
}

static bool has_ended(const struct session *session, const struct recorder *recorder)
{
    int status;
    return session->launch.pid ? launch_has_ended(&session->launch, &status)
                               : recorder_program_has_ended(recorder, &status);
}

static bool follow(struct session *session, struct count_watch *watch, GError **error)
{
    static const struct sink_type sink_type = {.load = count_watch_load,
                                               .unload = count_watch_unload,
                                               .forget = count_watch_forget,
                                               .visit = count_watch_visit};
    const struct cover_job *job = session->job;
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    g_array_append_vals(pids, job->command ? &session->launch.pid : &job->pid, 1);
    /* The sampler is there for its news of mappings and processes. */
    struct recorder_options options = {
        .pids = pids,
        .hz = 1,
        .is_paused = true,
        .runtimes = {.wants_all_code = true},
        .sinks = (const struct sink[]){{&sink_type, watch}, {0}},
    };
    AUTO(recorder) recorder = recorder_start(&options, error);
    if (!recorder)
        return false;
    uint64_t deadline = job->duration ? clock_now() + job->duration : UINT64_MAX;
    while (!session->stop && clock_now() < deadline && !has_ended(session, recorder))
        session->stop = cover_job_await_signal(job, &session->relay, TICK);
    count_watch_end(watch);
    recorder_finish(recorder);
    cli_warn(recorder_warnings(recorder));
    return true;
}

int cover_job_count(const struct cover_job *job)
{
    g_autoptr(GError) error = NULL;
    AUTO_CLEAR(session) session = {.job = job};
    if (job->command && !launch(&session, &error))
        return cli_fail(error);
    AUTO(count_watch) watch =
        count_watch_create(&job->options, session.start.pid ? &session.start : NULL);
    if (follow(&session, watch, &error) && count_watch_write(watch, job->file->stream) == 0)
        error_set(&error,
                  "no compiled function matched '%s'; 'jitscope code' lists generated "
                  "code, and a library's functions need --library",
                  job->options.choice.only[0]);
    start_hold_release(&session.start);
    bool is_written = cover_job_finish(job, &error);
    int status = cover_job_await_status(job, &session.relay, session.stop);
    return is_written || status & LAUNCH_KILLED ? status : EXIT_FAILURE;
}
