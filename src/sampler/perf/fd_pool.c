#include "sampler/perf/fd_pool.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/low_latency.h"
#include <linux/close_range.h>

struct held_event {
    int fd, role;
    pid_t tid;
    bool is_inherited, is_leader;
};

struct table;

struct job {
    void (*run)(struct table *table, struct job *job); /* NULL ends the keeper */
    struct perf_event_attr *members;
    size_t count;
    pid_t tid;
    const struct perf_ring *ring;
    int role, failure;
    perf_fd_pool_visitor *visit;
    void *context;
};

struct table {
    GArray *events;
    const GArray *rings;
    GThread *keeper; /* NULL for the process's own table */
    GAsyncQueue *jobs, *results;
    const struct perf_idle_work *idle_work;
};

struct perf_fd_pool {
    GPtrArray *tables;
    const GArray *rings;
    struct perf_idle_work idle_work;
    size_t own_share; /* how many events the process's own table takes */
};

static struct held_event *event_of(const struct table *table, size_t index)
{
    return &g_array_index(table->events, struct held_event, index);
}

static void close_from(struct table *table, size_t first)
{
    for (size_t i = first; i < table->events->len; i++)
        close(event_of(table, i)->fd);
    g_array_set_size(table->events, first);
}

static void open_group(struct table *table, struct job *job)
{
    size_t first = table->events->len;
    for (size_t i = 0; i < job->count && !job->failure; i++) {
        int fd = perf_open_member(&job->members[i], job->tid, job->ring ? job->ring->cpu : -1,
                                  i > 0 ? event_of(table, first)->fd : -1);
        if (fd < 0 || ((i == 0 || job->members[i].sample_period) && job->ring &&
                       ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, job->ring->fd) < 0))
            job->failure = errno;
        struct held_event event = {fd, job->role, job->tid, job->members[i].inherit, i == 0};
        if (fd >= 0)
            g_array_append_val(table->events, event);
    }
    if (job->failure)
        close_from(table, first);
}

static void visit_events(struct table *table, struct job *job)
{
    for (size_t i = 0; i < table->events->len; i++)
        if (event_of(table, i)->is_leader)
            job->visit(event_of(table, i)->fd, event_of(table, i)->role, job->context);
}

static void close_where(struct table *table, struct job *job,
                        bool (*is_chosen)(const struct held_event *event, pid_t tid))
{
    size_t kept = 0;
    for (size_t i = 0; i < table->events->len; i++) {
        struct held_event event = *event_of(table, i);
        if (is_chosen(&event, job->tid))
            close(event.fd);
        else
            *event_of(table, kept++) = event;
    }
    g_array_set_size(table->events, kept);
}

static bool is_on_thread(const struct held_event *event, pid_t tid)
{
    return event->tid == tid;
}

static bool is_own(const struct held_event *event, pid_t tid)
{
    return event->tid == tid && !event->is_inherited;
}

static void close_thread(struct table *table, struct job *job)
{
    close_where(table, job, is_on_thread);
}

static void close_own(struct table *table, struct job *job)
{
    for (size_t i = 0; i < table->events->len; i++)
        if (event_of(table, i)->is_leader && is_own(event_of(table, i), job->tid))
            job->visit(event_of(table, i)->fd, event_of(table, i)->role, job->context);
    close_where(table, job, is_own);
}

static void close_all(struct table *table, G_GNUC_UNUSED struct job *job)
{
    close_from(table, 0);
}

/* Leaves the calling thread with a table that holds only the rings and standard error. */
static void take_own_table(struct table *table, struct job *job)
{
    int last_ring = STDERR_FILENO;
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < table->rings->len; i++) {
        int fd = g_array_index(table->rings, struct perf_ring, i).fd;
        g_hash_table_add(kept, GINT_TO_POINTER(fd));
        last_ring = MAX(last_ring, fd);
    }
    if (syscall(SYS_close_range, last_ring + 1, ~0U, CLOSE_RANGE_UNSHARE) < 0) {
        job->failure = EMFILE;
        return;
    }
    for (int fd = STDERR_FILENO + 1; fd < last_ring; fd++)
        if (!g_hash_table_contains(kept, GINT_TO_POINTER(fd)))
            close(fd);
}

static void *keep(void *context)
{
    struct table *table = context;
    low_latency_thread(); /* the collecting thread waits for us */
    for (struct job *job; (job = g_async_queue_pop(table->jobs))->run;) {
        job->run(table, job);
        g_async_queue_push(table->results, job);
    }
    return NULL;
}

static int perform(struct table *table, struct job job)
{
    if (table->keeper) {
        g_async_queue_push(table->jobs, &job);
        while (!g_async_queue_timeout_pop(table->results, G_TIME_SPAN_MILLISECOND))
            if (table->idle_work->run)
                table->idle_work->run(table->idle_work->context);
    } else {
        job.run(table, &job);
    }
    return job.failure;
}

static void destroy_table(void *pointer)
{
    struct table *table = pointer;
    perform(table, (struct job){.run = close_all});
    if (table->keeper) {
        struct job end = {0};
        g_async_queue_push(table->jobs, &end);
        g_thread_join(table->keeper);
        g_async_queue_unref(table->jobs);
        g_async_queue_unref(table->results);
    }
    g_array_unref(table->events);
    g_free(table);
}

static struct table *add_table(struct perf_fd_pool *pool)
{
    struct table *table = g_new0(struct table, 1);
    table->events = g_array_new(false, false, sizeof(struct held_event));
    table->rings = pool->rings;
    table->idle_work = &pool->idle_work;
    g_ptr_array_add(pool->tables, table);
    return table;
}

static struct table *add_keeper(struct perf_fd_pool *pool)
{
    struct table *table = add_table(pool);
    table->jobs = g_async_queue_new();
    table->results = g_async_queue_new();
    table->keeper = g_thread_new("keep-events", keep, table);
    if (perform(table, (struct job){.run = take_own_table}) == 0)
        return table;
    g_ptr_array_set_size(pool->tables, pool->tables->len - 1);
    return NULL;
}

struct perf_fd_pool *perf_fd_pool_create(const GArray *rings, unsigned divisor)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    struct perf_fd_pool *pool = g_new(struct perf_fd_pool, 1);
    *pool = (struct perf_fd_pool){g_ptr_array_new_with_free_func(destroy_table), rings,
                                  .own_share = MAX(limit.rlim_cur / divisor, 1)};
    add_table(pool);
    return pool;
}

void perf_fd_pool_destroy(struct perf_fd_pool *pool)
{
    if (!pool)
        return;
    g_ptr_array_unref(pool->tables);
    g_free(pool);
}

void perf_fd_pool_set_idle_work(struct perf_fd_pool *pool, struct perf_idle_work idle_work)
{
    pool->idle_work = idle_work;
}

int perf_fd_pool_open(struct perf_fd_pool *pool, struct perf_event_attr *members, size_t count,
                      pid_t tid, const struct perf_ring *ring, int role)
{
    struct job job = {open_group, members, count, tid, ring, .role = role};
    struct table *table = pool->tables->pdata[pool->tables->len - 1];
    bool is_full = !table->keeper && table->events->len >= pool->own_share;
    int failure = is_full ? EMFILE : perform(table, job);
    if (failure == EMFILE && table->events->len > 0 && (table = add_keeper(pool)))
        failure = perform(table, job);
    return failure;
}

static void perform_everywhere(struct perf_fd_pool *pool, struct job job)
{
    for (size_t i = 0; i < pool->tables->len; i++)
        perform(pool->tables->pdata[i], job);
}

void perf_fd_pool_visit(struct perf_fd_pool *pool, perf_fd_pool_visitor *visit, void *context)
{
    perform_everywhere(pool, (struct job){visit_events, .visit = visit, .context = context});
}

void perf_fd_pool_close_own(struct perf_fd_pool *pool, pid_t tid, perf_fd_pool_visitor *visit,
                            void *context)
{
    perform_everywhere(pool,
                       (struct job){close_own, .tid = tid, .visit = visit, .context = context});
}

void perf_fd_pool_close_thread(struct perf_fd_pool *pool, pid_t tid)
{
    perform_everywhere(pool, (struct job){close_thread, .tid = tid});
}
