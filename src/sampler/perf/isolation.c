#include "sampler/perf/isolation.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/files/file.h"

/* A marker is closed after so long without a birth or an exit. It doubles each time. */
#define FIRST_IDLE_LIMIT (100 * MILLISECOND)

enum {
    LASTING_SAMPLES = 50, /* beside so many, the period that a thread may have taken is little */
    EXITS_FOR_MARKER = 2,
    BIRTHS_FOR_MARKER = 16, /* only where closing it gives a pool of threads the swap back */
    DESCRIPTOR_SHARE = 8,   /* markers take one in so many, at most */
};

struct thread {
    pid_t tid, creator; /* 0 once it has lasted */
    uint64_t samples;
    uint64_t births, exits; /* of the threads and processes that it made, less those that last */
    uint64_t last_change, idle_limit;
    int marker;
};

struct perf_isolation {
    struct perf_event_attr marker;
    GHashTable *threads; /* by their ids */
    GPtrArray *marked;
    size_t most_marked;
};

static void free_thread(void *pointer)
{
    struct thread *thread = pointer;
    file_close(&thread->marker);
    g_free(thread);
}

static struct perf_event_attr describe_marker(const struct perf_group *group)
{
    /* Before Linux 6.2, hardware and software events are swapped separately. */
    struct perf_event_attr marker = perf_attribute(group->members[0].config);
    marker.type = group->members[0].type;
    marker.config1 = group->members[0].config1;
    marker.config2 = group->members[0].config2;

    struct perf_event_attr inherited = marker;
    inherited.inherit = true;
    inherited.sample_type |= PERF_SAMPLE_READ;
    AUTO_CLOSE int trial = perf_open(&inherited, 0, -1);
    return trial >= 0 ? inherited : marker;
}

struct perf_isolation *perf_isolation_create(const struct perf_group *group)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    struct perf_isolation *isolation = g_new(struct perf_isolation, 1);
    *isolation = (struct perf_isolation){describe_marker(group),
                                         g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                                         g_ptr_array_new(), limit.rlim_cur / DESCRIPTOR_SHARE};
    return isolation;
}

void perf_isolation_destroy(struct perf_isolation *isolation)
{
    g_ptr_array_unref(isolation->marked);
    g_hash_table_unref(isolation->threads);
    g_free(isolation);
}

static struct thread *find(const struct perf_isolation *isolation, pid_t tid)
{
    return g_hash_table_lookup(isolation->threads, GINT_TO_POINTER(tid));
}

static void forget(struct perf_isolation *isolation, pid_t tid)
{
    struct thread *thread = find(isolation, tid);
    if (thread && thread->marker >= 0)
        g_ptr_array_remove_fast(isolation->marked, thread);
    g_hash_table_remove(isolation->threads, GINT_TO_POINTER(tid));
}

/* `creator` is 0 if we did not see the birth. */
static struct thread *add(struct perf_isolation *isolation, pid_t tid, pid_t creator)
{
    forget(isolation, tid);
    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){tid, creator, .idle_limit = FIRST_IDLE_LIMIT, .marker = -1};
    g_hash_table_insert(isolation->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static void mark_if_needed(struct perf_isolation *isolation, struct thread *creator, uint64_t time)
{
    creator->last_change = time;
    bool is_needed = creator->exits >= EXITS_FOR_MARKER ||
                     (creator->births >= BIRTHS_FOR_MARKER && isolation->marker.inherit);
    if (!is_needed || creator->marker >= 0 || isolation->marked->len >= isolation->most_marked)
        return;
    creator->marker = perf_open(&isolation->marker, creator->tid, -1);
    if (creator->marker >= 0)
        g_ptr_array_add(isolation->marked, creator);
}

static void follow_birth(struct perf_isolation *isolation, const struct event *event)
{
    add(isolation, event->tid, event->parent.tid);
    struct thread *creator =
        find(isolation, event->parent.tid) ?: add(isolation, event->parent.tid, 0);
    creator->births++;
    mark_if_needed(isolation, creator, event->time);
}

static void follow_sample(struct perf_isolation *isolation, const struct event *event)
{
    struct thread *thread = find(isolation, event->tid);
    if (!thread || ++thread->samples != LASTING_SAMPLES)
        return;
    struct thread *creator = find(isolation, thread->creator);
    if (creator) {
        creator->births -= creator->births > 0;
        creator->exits -= creator->exits > 0;
    }
    thread->creator = 0;
}

static void follow_exit(struct perf_isolation *isolation, const struct event *event)
{
    const struct thread *thread = find(isolation, event->tid);
    struct thread *creator = thread ? find(isolation, thread->creator) : NULL;
    if (creator) {
        creator->exits++;
        mark_if_needed(isolation, creator, event->time);
    }
    forget(isolation, event->tid);
}

/* What a script made says nothing of the program that it goes on to run. */
static void follow_exec(struct perf_isolation *isolation, const struct event *event)
{
    const struct thread *thread = find(isolation, event->tid);
    add(isolation, event->tid, thread ? thread->creator : 0);
}

static void close_idle_markers(struct perf_isolation *isolation, uint64_t time)
{
    for (size_t i = isolation->marked->len; i-- > 0;) {
        struct thread *thread = isolation->marked->pdata[i];
        if (time < thread->last_change + thread->idle_limit)
            continue;
        thread->idle_limit *= 2;
        file_close(&thread->marker);
        g_ptr_array_remove_index_fast(isolation->marked, i);
    }
}

void perf_isolation_follow(struct perf_isolation *isolation, const struct batch *batch)
{
    for (size_t i = 0; i < batch->events->len; i++) {
        const struct event *event = batch_event(batch, i);
        if (event->type == EVENT_SAMPLE)
            follow_sample(isolation, event);
        else if (event->type == EVENT_FORK)
            follow_birth(isolation, event);
        else if (event->type == EVENT_EXIT)
            follow_exit(isolation, event);
        else if (event->type == EVENT_EXEC)
            follow_exec(isolation, event);
    }
    close_idle_markers(isolation, batch->time);
}
