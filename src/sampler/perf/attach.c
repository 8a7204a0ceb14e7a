#include "sampler/perf/attach.h"

#include <errno.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "sampler/perf/refusal.h"
#include "target/target.h"

/* From when a new thread inherits until its birth is reported. */
#define BIRTH_TIME (200 * MICROSECOND)
/* After the first pass. A thread that makes others without pause may never be caught at rest. */
#define PATIENCE SECOND

enum {
    QUIET_PASSES = 2 /* a listing can skip a thread when another ends */
};

struct heritage {
    pid_t founder;       /* on whose events it depends */
    uint64_t whole_from; /* a birth that is reported before this may have inherited only some */
};

struct progress {
    const struct perf_attach *attach;
    GHashTable *covered; /* by thread id */
    bool has_changed, is_patient;
};

static void cover(struct progress *progress, pid_t tid, struct heritage heritage)
{
    g_hash_table_insert(progress->covered, GINT_TO_POINTER(tid),
                        g_memdup2(&heritage, sizeof heritage));
}

static gboolean descends_from(G_GNUC_UNUSED void *tid, void *heritage, void *founder)
{
    return ((struct heritage *)heritage)->founder == GPOINTER_TO_INT(founder);
}

static void start_again(struct progress *progress, pid_t founder)
{
    perf_fd_pool_close_thread(progress->attach->events->pool, founder);
    g_hash_table_foreach_remove(progress->covered, descends_from, GINT_TO_POINTER(founder));
    progress->has_changed = true;
}

static void note_births(struct progress *progress)
{
    const struct perf_attach *attach = progress->attach;
    size_t first = attach->early->events->len;
    attach->read_rings(attach->context);
    g_autoptr(GArray) births = g_array_new(false, false, sizeof(struct event));
    for (size_t i = first; i < attach->early->events->len; i++)
        if (batch_event(attach->early, i)->type == EVENT_FORK)
            g_array_append_vals(births, batch_event(attach->early, i), 1);
    g_array_sort(births, event_compare_times);
    FOR_EACH_IN (births, struct event, birth) {
        const struct heritage *creator =
            g_hash_table_lookup(progress->covered, GINT_TO_POINTER(birth->parent.tid));
        /* Where groups are not inherited, each reported birth gets its own later. */
        if (!attach->events->group.members[0].inherit)
            cover(progress, birth->tid, (struct heritage){birth->tid, 0});
        else if (creator && birth->time < creator->whole_from && progress->is_patient)
            start_again(progress, creator->founder);
        else if (creator)
            cover(progress, birth->tid, (struct heritage){creator->founder, 0});
    }
}

/* Returns 0 or an errno. */
static int take_pass(struct progress *progress)
{
    const struct perf_attach *attach = progress->attach;
    g_autoptr(GArray) tids = target_threads(attach->pid);
    /* The newest come last, and are the likeliest to be gone soon. */
    for (size_t i = tids->len; i-- > 0;) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (g_hash_table_contains(progress->covered, GINT_TO_POINTER(tid)))
            continue;
        note_births(progress);
        if (g_hash_table_contains(progress->covered, GINT_TO_POINTER(tid)))
            continue;
        int failure = perf_events_open_thread(attach->events, tid, false);
        if (failure && failure != ESRCH)
            return failure;
        if (failure)
            start_again(progress, tid);
        /* A leader that has ended stays in the list. */
        if (!failure || tid == attach->pid)
            cover(progress, tid, (struct heritage){tid, failure ? 0 : clock_now() + BIRTH_TIME});
        progress->has_changed = true;
    }
    return 0;
}

bool perf_attach_threads(const struct perf_attach *attach, GError **error)
{
    g_autoptr(GHashTable) covered = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct progress progress = {attach, covered, .is_patient = true};
    int failure = take_pass(&progress), quiet = 0;
    for (uint64_t began = clock_now(); !failure && quiet < QUIET_PASSES;) {
        if (clock_now() > began + 2 * PATIENCE) {
            batch_put(attach->early, (struct event){EVENT_WARNING, .time = clock_now()},
                      "threads came and went too fast to attach to them all, so some may have no "
                      "samples; launch the program under jitscope instead");
            break;
        }
        if (quiet > 0)
            g_usleep(BIRTH_TIME / MICROSECOND);
        progress.is_patient = clock_now() < began + PATIENCE;
        progress.has_changed = false;
        note_births(&progress);
        failure = take_pass(&progress);
        quiet = progress.has_changed ? 0 : quiet + 1;
    }
    if (failure)
        return perf_refusal_explain(failure, error);
    return !target_has_ended(attach->pid) ||
           error_set(error, "process %d has exited; start it again", attach->pid);
}
