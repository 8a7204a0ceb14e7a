#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/cover/cover_job.h"
#include "cover/live/watch.h"

#define ASKING_INTERVAL (5 * MILLISECOND)

struct session {
    const struct cover_job *job;
    struct trap_log *log;
    struct watch *watch;
    struct launch launch;
    struct signal_relay relay;
    struct tracer tracer;
    int stop; /* the signal that told us to go, or 0 */
    GError **error;
};

static void session_clear(struct session *session)
{
    signal_relay_clear(&session->relay);
    launch_clear(&session->launch);
}

static bool start(struct session *session)
{
    struct target target;
    if (!session->launch.pid)
        return target_find(&target, session->job->pid, session->error) &&
               tracer_seize(&session->tracer, target.pid, true, session->error);
    if (!tracer_seize(&session->tracer, session->launch.pid, false, session->error) ||
        !launch_release(&session->launch, session->error))
        return false;
    signal_relay_init(&session->relay, session->launch.pid);
    return true;
}

static void follow(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    for (uint64_t next_asking = 0, deadline = 0; !session->stop;) {
        bool is_busy = tracer_serve(tracer);
        uint64_t now = clock_now();
        if (tracer->has_first_ended || (deadline && now >= deadline))
            return;
        for (size_t i = 0; i < tracer->processes->len; i++)
            watch_update(session->watch, tracer, tracer->processes->pdata[i], now >= next_asking);
        if (now >= next_asking)
            next_asking = clock_now() + ASKING_INTERVAL;
        if (session->job->duration && !deadline)
            deadline = clock_now() + session->job->duration;
        session->stop =
            cover_job_await_signal(session->job, &session->relay, is_busy ? 0 : ASKING_INTERVAL);
    }
}

static void *trace(void *context)
{
    struct session *session = context;
    tracer_init(&session->tracer, watch_listener(session->watch), session->log);
    if (start(session))
        follow(session);
    tracer_leave(&session->tracer);
    return NULL;
}

int cover_job_trap(const struct cover_job *job, struct trap_log *log)
{
    g_autoptr(GError) error = NULL;
    AUTO(watch) watch = watch_create(&job->options, &error);
    if (!watch)
        return cli_fail(error);
    AUTO_CLEAR(session) session = {job, log, watch, .error = &error};
    if (!job->command || cover_job_prepare_launch(job, &session.launch, &error))
        g_thread_join(g_thread_new("trace", trace, &session));
    if (session.tracer.privileged_count)
        cli_say("warning: programs with rights of their own, such as set-user-id ones, ran %u "
                "times and are not covered",
                session.tracer.privileged_count);
    if (!error && watch_write(watch, job->file->stream) == 0)
        error_set(&error, "there was no code to cover; check --library, --only and --no-program");
    bool is_written = cover_job_finish(job, &error);
    int status = session.launch.pid && session.tracer.has_first_ended
                     ? session.tracer.first_status
                     : cover_job_await_status(job, &session.relay, session.stop);
    return is_written || status & LAUNCH_KILLED ? status : EXIT_FAILURE;
}
