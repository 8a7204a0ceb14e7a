#include "sampler/perf/capture/capture.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/lock.h"
#include "sampler/perf/capture/reader.h"

/* A thread is let go when its patience has run out, or it has not been deep for this long. */
#define IDLE_TIME (30 * SECOND)

enum {
    RING_SIZE = 32 << 10,
    FIRST_PATIENCE = 1000,
    CHECKED_TOP = 1024,   /* of the stack, which the kernel copies too */
    SCRIPT_TOP = 4096,    /* enough for most samples that fail to keep their native frames */
    DESCRIPTOR_SHARE = 8, /* its events take one in so many, at most */
};

struct lane {
    struct capture_reader *reader;
    struct batch *gathered;
};

struct perf_capture {
    struct capture_list list;
    const struct perf_group *group;
    const struct counter_set *counters; /* may be NULL */
    GArray *rings;
    GArray *lanes; /* one for each ring, once a thread has been deep */
    size_t most_threads;
    bool is_paused, has_ended;
    uint64_t lost;
};

static struct perf_event_attr own_event(struct perf_event_attr leader)
{
    leader.inherit = leader.enable_on_exec = false;
    leader.sample_type = (leader.sample_type & ~PERF_SAMPLE_ID) | PERF_SAMPLE_READ;
    leader.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    leader.sample_stack_user = CHECKED_TOP;
    leader.wakeup_events = 1;
    return leader;
}

struct perf_capture *perf_capture_create(const GArray *cpus, const struct perf_group *group,
                                         const struct sampler *sampler,
                                         const struct sampler_options *options)
{
    GArray *rings = perf_rings_create(cpus, RING_SIZE, 0, NULL);
    if (!rings)
        return NULL;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    struct perf_capture *capture = g_new(struct perf_capture, 1);
    *capture = (struct perf_capture){
        .list = {own_event(group->members[0]), options->deep_threads, &sampler->largest_copy,
                 options->hz,
                 .threads = g_hash_table_new_full(NULL, NULL, NULL, captured_thread_release)},
        .group = group,
        .counters = options->counters,
        .rings = rings,
        .lanes = g_array_new(false, false, sizeof(struct lane)),
        .most_threads = MAX(limit.rlim_cur / DESCRIPTOR_SHARE / rings->len, 1),
        .is_paused = options->is_paused,
    };
    g_mutex_init(&capture->list.lock);
    return capture;
}

void perf_capture_destroy(struct perf_capture *capture)
{
    FOR_EACH_IN (capture->lanes, struct lane, lane) {
        capture_reader_destroy(lane->reader);
        batch_destroy(lane->gathered);
    }
    g_array_unref(capture->lanes);
    g_hash_table_unref(capture->list.threads);
    g_mutex_clear(&capture->list.lock);
    g_array_unref(capture->rings);
    g_free(capture);
}

static void switch_events(G_GNUC_UNUSED void *tid, void *value, void *context)
{
    const struct captured_thread *thread = value;
    bool is_paused = ((const struct perf_capture *)context)->is_paused;
    for (size_t i = 0; i < thread->fd_count; i++)
        ioctl(thread->fds[i], is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void perf_capture_set_paused(struct perf_capture *capture, bool is_paused)
{
    capture->is_paused = is_paused;
    g_hash_table_foreach(capture->list.threads, switch_events, capture);
}

static struct perf_ring *ring_at(const struct perf_capture *capture, size_t index)
{
    return &g_array_index(capture->rings, struct perf_ring, index);
}

static bool start_readers(struct perf_capture *capture)
{
    for (size_t i = capture->lanes->len; i < capture->rings->len; i++) {
        struct capture_reader *reader =
            capture_reader_start(&capture->list, ring_at(capture, i), i);
        if (!reader)
            return false;
        g_array_append_vals(capture->lanes, &(struct lane){reader, batch_create()}, 1);
    }
    return true;
}

static bool open_events(const struct perf_capture *capture, struct captured_thread *thread)
{
    struct stack_extent extent = {0};
    deep_threads_find(capture->list.deep_threads, thread->tid, &extent);
    for (size_t i = 0; i < capture->rings->len; i++) {
        const struct perf_ring *ring = ring_at(capture, i);
        struct perf_event_attr members[COUNTER_SET_MAX];
        if (!perf_group_on_cpu(capture->group, ring->cpu, members))
            continue;
        members[0] = own_event(members[0]);
        members[0].sample_stack_user = extent.has_script ? SCRIPT_TOP : CHECKED_TOP;
        thread->fds[i] = perf_open(&members[0], thread->tid, ring->cpu);
        if (thread->fds[i] < 0 || ioctl(thread->fds[i], PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            return false;
    }
    return true;
}

static struct captured_thread *find(const struct perf_capture *capture, pid_t tid)
{
    return g_hash_table_lookup(capture->list.threads, GINT_TO_POINTER(tid));
}

static void begin_capturing(struct perf_capture *capture, pid_t tid)
{
    if (find(capture, tid) || g_hash_table_size(capture->list.threads) >= capture->most_threads ||
        !start_readers(capture))
        return;
    AUTO(captured_thread) thread = captured_thread_create(tid, capture->rings->len);
    thread->patience = MAX(capture->list.hz, FIRST_PATIENCE);
    if (!open_events(capture, thread))
        return;
    g_mutex_lock(&capture->list.lock);
    g_hash_table_insert(capture->list.threads, GINT_TO_POINTER(tid),
                        g_atomic_rc_box_acquire(thread));
    g_mutex_unlock(&capture->list.lock);
    switch_events(NULL, thread, capture);
    thread->last_deep = thread->since = clock_now();
}

void perf_capture_gather(struct perf_capture *capture, bool is_last)
{
    capture->has_ended = is_last;
    FOR_EACH_IN (capture->lanes, struct lane, lane) {
        if (is_last)
            capture_reader_stop(lane->reader);
        capture_reader_take(lane->reader, lane->gathered);
    }
}

/* Returns whether a reader answers for it. Its counts then go to the thread's next captured one. */
static bool is_replaced(const struct perf_capture *capture, const struct batch *batch,
                        const struct event *event)
{
    struct captured_thread *thread = event->type == EVENT_SAMPLE ? find(capture, event->tid) : NULL;
    if (!thread || event->time < thread->since ||
        !capture_list_is_deep(&capture->list, event, &(struct stack_extent){0}))
        return false;
    struct cursor counts =
        cursor_over(batch_bytes(batch, event->sample.counts), event->sample.counts.size);
    for (size_t i = 0; cursor_left(&counts); i++)
        thread->counts[i] += cursor_u64(&counts);
    return true;
}

static void add_gathered(struct perf_capture *capture, struct batch *gathered, struct batch *batch)
{
    FOR_EACH_IN (gathered->events, struct event, event) {
        struct captured_thread *thread = find(capture, event->tid);
        if (!thread)
            continue;
        if (capture->counters)
            event->sample.counts =
                batch_keep(gathered, thread->counts, capture->counters->count * sizeof(uint64_t));
        memset(thread->counts, 0, sizeof thread->counts);
        batch_copy_event(batch, gathered, *event);
    }
    capture->lost += gathered->totals.lost;
    batch_empty(gathered);
}

static gboolean has_expired(void *tid, void *value, void *context)
{
    const struct captured_thread *thread = value;
    const struct capture_list *list = context;
    uint64_t last_deep = thread->last_deep;
    return thread->patience <= 0 || clock_now() > last_deep + IDLE_TIME ||
           !deep_threads_find(list->deep_threads, GPOINTER_TO_INT(tid), &(struct stack_extent){0});
}

static void let_go(struct capture_list *list, const struct batch *batch)
{
    AUTO_LOCK(&list->lock);
    FOR_EACH_IN (batch->events, struct event, event)
        if (event->type == EVENT_EXIT || event->type == EVENT_EXEC)
            g_hash_table_remove(list->threads, GINT_TO_POINTER(event->tid));
    g_hash_table_foreach_remove(list->threads, has_expired, list);
}

size_t perf_capture_merge(struct perf_capture *capture, struct batch *batch)
{
    size_t kept = 0, count = batch->events->len;
    FOR_EACH_IN (batch->events, struct event, event)
        if (!is_replaced(capture, batch, event))
            *batch_event(batch, kept++) = *event;
    g_array_set_size(batch->events, kept);
    FOR_EACH_IN (capture->lanes, struct lane, lane)
        add_gathered(capture, lane->gathered, batch);
    batch_sort(batch);

    let_go(&capture->list, batch);
    g_autoptr(GArray) requests =
        capture->has_ended ? NULL : deep_threads_take_requests(capture->list.deep_threads);
    for (size_t i = 0; requests && i < requests->len; i++)
        begin_capturing(capture, g_array_index(requests, pid_t, i));
    return count - kept;
}

uint64_t perf_capture_lost(const struct perf_capture *capture)
{
    return capture->lost;
}
