/*
 * Sampling by perf events. Each thread that exists at the start gets, on each CPU, one event that
 * reports mappings, forks and exits, and one sampling event for each rung of the ladder. Threads
 * and processes that it makes inherit them.
 */
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sampler/ladder.h"
#include "sampler/perf_bank.h"
#include "sampler/perf_refusal.h"
#include "sampler/sampler.h"
#include "target/target.h"

#define COLLECT_INTERVAL (4 * MILLISECOND)
#define COUNT_INTERVAL (500 * MILLISECOND)
/* How long a ring should last, and must, when every sample is of the largest size. */
#define RING_TIME_WANTED (16 * MILLISECOND)
#define RING_TIME_NEEDED (3500 * MICROSECOND)

enum {
    LARGEST_COPY = 65528,
    LARGEST_RING = 8 << 20,
    ALL_RINGS_LIMIT = 128 << 20,
    EVENT_BUDGET = 2048, /* beyond it, rungs are given up */
    MAX_ATTACH_PASSES = 32,
    ROLE_REPORTER = -1, /* the other roles are rungs */
    NO_RUNG = -2,
};

struct perf_sampler {
    struct sampler sampler;
    struct perf_event_attr reporter, clock;
    struct perf_layout layout;
    GArray *rings;
    GArray *polls;
    struct batch *early; /* what was read while attaching */
    struct sampler_totals totals;
    uint64_t unreported_lost;
    uint64_t next_count;

    GMutex lock; /* for the rest */
    struct perf_bank *bank;
    struct ladder ladder;
    bool is_paused;
    bool is_unsettled; /* a thread that was being made may have missed the last switch */
};

static struct perf_ring *ring_of(const struct perf_sampler *perf, size_t index)
{
    return &g_array_index(perf->rings, struct perf_ring, index);
}

static void read_rings(struct perf_sampler *perf, struct batch *batch)
{
    batch->time = clock_now();
    for (size_t i = 0; i < perf->rings->len; i++)
        perf_ring_read(ring_of(perf, i), &perf->layout, batch, &perf->totals);
}

static void disable_others(int fd, int role, void *rung)
{
    if (role != ROLE_REPORTER && role != *(int *)rung)
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void enable_role(int fd, int role, void *wanted)
{
    if (role == *(int *)wanted)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void switch_events(struct perf_sampler *perf)
{
    int rung = perf->is_paused ? NO_RUNG : (int)perf->ladder.rung;
    perf_bank_visit(perf->bank, disable_others, &rung);
    perf_bank_visit(perf->bank, enable_role, &rung);
    perf->is_unsettled = true;
}

static void set_paused(struct sampler *sampler, bool is_paused)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&perf->lock);
    perf->is_paused = is_paused;
    switch_events(perf);
}

static void add_counts(int fd, int role, void *context)
{
    struct sampler_totals *totals = context;
    uint64_t values[2] = {0};
    if (role != ROLE_REPORTER && read(fd, values, sizeof values) > 0) {
        totals->cpu_time += values[0];
        totals->lost += values[1];
    }
}

static void count(struct perf_sampler *perf)
{
    uint64_t began = clock_now();
    struct sampler_totals counted = {0};
    perf_bank_visit(perf->bank, add_counts, &counted);
    perf->totals.cpu_time = counted.cpu_time;
    /* A ring tells of a loss only in its next record, which may never come. */
    perf->unreported_lost = counted.lost - MIN(counted.lost, perf->totals.lost);
    perf->next_count = began + MAX(COUNT_INTERVAL, 500 * (clock_now() - began));
}

static void adjust(struct perf_sampler *perf, bool is_losing)
{
    unsigned rung = perf->ladder.rung;
    size_t walks = atomic_exchange(&perf->sampler.walks, 0);
    ladder_update(&perf->ladder, walks, atomic_exchange(&perf->sampler.stack_needed, 0), is_losing);
    if (rung != perf->ladder.rung || perf->is_unsettled) {
        switch_events(perf);
        perf->is_unsettled = rung != perf->ladder.rung;
    }
}

static void collect(struct sampler *sampler, struct batch *batch, bool is_last)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    if (perf->early) {
        struct batch empty = *batch;
        *batch = *perf->early;
        *perf->early = empty;
        g_clear_pointer(&perf->early, batch_destroy);
    }
    if (is_last)
        set_paused(sampler, true);
    else
        poll((struct pollfd *)perf->polls->data, perf->polls->len, COLLECT_INTERVAL / MILLISECOND);
    uint64_t lost = perf->totals.lost;
    read_rings(perf, batch);
    batch_sort(batch);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&perf->lock);
    if (is_last || batch->time >= perf->next_count)
        count(perf);
    if (!is_last)
        adjust(perf, perf->totals.lost > lost);
    batch->totals = perf->totals;
    batch->totals.lost += is_last ? perf->unreported_lost : 0;
}

static void destroy(struct sampler *sampler)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    perf_bank_destroy(perf->bank);
    g_clear_pointer(&perf->rings, g_array_unref);
    g_clear_pointer(&perf->polls, g_array_unref);
    g_clear_pointer(&perf->early, batch_destroy);
    g_mutex_clear(&perf->lock);
    g_free(perf);
}

static bool is_accepted(struct perf_event_attr attribute)
{
    AUTO_CLOSE int fd = perf_open(&attribute, 0, -1);
    return fd >= 0;
}

/* Asks for all that would help, and does without what this kernel or this user cannot have. */
static void describe_events(struct perf_sampler *perf, uint32_t hz)
{
    struct perf_event_attr *reporter = &perf->reporter, *clock = &perf->clock;
    *reporter = perf_attribute(PERF_COUNT_SW_DUMMY);
    reporter->inherit = reporter->task = reporter->comm = reporter->comm_exec = true;
    reporter->mmap = reporter->mmap2 = reporter->build_id = true;
    reporter->build_id = is_accepted(*reporter);

    *clock = perf_attribute(PERF_COUNT_SW_TASK_CLOCK);
    clock->inherit = true;
    clock->sample_period = SECOND / hz;
    clock->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock->sample_regs_user = arch_host()->perf_registers;
    clock->read_format = PERF_FORMAT_LOST;
    if (!is_accepted(*clock))
        clock->read_format = 0;

    struct perf_event_attr with_kernel = *clock;
    with_kernel.exclude_kernel = false;
    with_kernel.sample_type |= PERF_SAMPLE_CALLCHAIN;
    with_kernel.exclude_callchain_user = true;
    perf->sampler.samples_kernel = is_accepted(with_kernel);
    if (perf->sampler.samples_kernel)
        *clock = with_kernel;
    perf->layout = (struct perf_layout){clock->sample_type, clock->sample_regs_user};
}

static bool create_rings(struct perf_sampler *perf, const struct sampler_options *options,
                         GError **error)
{
    size_t wanted =
        (size_t)1 << g_bit_storage(LARGEST_COPY * (options->hz * RING_TIME_WANTED / SECOND + 8));
    while (wanted > LARGEST_RING || wanted * get_nprocs() > ALL_RINGS_LIMIT)
        wanted /= 2;
    perf->rings = perf_rings_create(wanted, error);
    if (!perf->rings)
        return false;
    perf->bank = perf_bank_create(perf->rings);
    perf->polls = g_array_new(false, false, sizeof(struct pollfd));
    for (size_t i = 0; i < perf->rings->len; i++)
        g_array_append_vals(perf->polls, &(struct pollfd){ring_of(perf, i)->fd, .events = POLLIN},
                            1);

    size_t room = ring_of(perf, 0)->size / MAX(options->hz * RING_TIME_NEEDED / SECOND, 4);
    perf->sampler.largest_copy = CLAMP(room & ~(size_t)1023, 1024, LARGEST_COPY);
    g_autoptr(GArray) threads = target_threads(options->pid);
    size_t rungs = EVENT_BUDGET / (MAX(threads->len, 1) * perf->rings->len);
    ladder_init(&perf->ladder, perf->sampler.largest_copy, MAX(rungs, 1), options->hz);
    return true;
}

/* Returns 0 or an errno. */
static int open_thread(struct perf_sampler *perf, const struct sampler_options *options, pid_t tid)
{
    int failure = 0;
    for (int role = ROLE_REPORTER; role < (int)perf->ladder.count; role++) {
        struct perf_event_attr attribute = role == ROLE_REPORTER ? perf->reporter : perf->clock;
        if (role != ROLE_REPORTER)
            attribute.sample_stack_user = perf->ladder.sizes[role];
        attribute.disabled = options->awaits_exec || role != ROLE_REPORTER;
        attribute.enable_on_exec =
            options->awaits_exec && (role == ROLE_REPORTER || (role == 0 && !options->is_paused));
        for (size_t i = 0; i < perf->rings->len && !failure; i++)
            failure = perf_bank_open(perf->bank, &attribute, tid, ring_of(perf, i), role);
    }
    return failure;
}

/* A thread whose birth was reported has inherited our events, and must not get them twice. */
static void note_heirs(struct perf_sampler *perf, GHashTable *covered)
{
    size_t first = perf->early->events->len;
    read_rings(perf, perf->early);
    for (size_t i = first; i < perf->early->events->len; i++)
        if (batch_event(perf->early, i)->type == EVENT_FORK)
            g_hash_table_add(covered, GINT_TO_POINTER(batch_event(perf->early, i)->tid));
}

static bool open_threads(struct perf_sampler *perf, const struct sampler_options *options,
                         GError **error)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    bool found_new = true;
    size_t opened = 0;
    for (int pass = 0; found_new && pass < MAX_ATTACH_PASSES; pass++) {
        g_autoptr(GArray) threads = target_threads(options->pid);
        found_new = false;
        for (size_t i = 0; i < threads->len; i++) {
            pid_t tid = g_array_index(threads, pid_t, i);
            note_heirs(perf, covered);
            if (!g_hash_table_add(covered, GINT_TO_POINTER(tid)))
                continue;
            int failure = open_thread(perf, options, tid);
            if (failure && failure != ESRCH)
                return perf_refusal_explain(failure, error);
            opened += !failure;
            found_new = true;
        }
    }
    return opened > 0 || error_set(error, "process %d has exited; start it again", options->pid);
}

static bool check_rate(uint32_t hz, GError **error)
{
    const int64_t timer_limit = 100000;
    int64_t limit = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", timer_limit);
    if (hz <= MIN(limit, timer_limit))
        return true;
    return error_set_code(error, ERROR_USAGE,
                          "cannot sample at %s Hz, because the kernel's limit is %s; lower -F%s",
                          TEXT_COUNT(hz), TEXT_COUNT(MIN(limit, timer_limit)),
                          hz <= timer_limit ? ", or raise kernel.perf_event_max_sample_rate" : "");
}

struct sampler *perf_sampler_create(const struct sampler_options *options, GError **error)
{
    static const struct sampler_engine engine = {"perf", collect, set_paused, destroy};
    struct perf_sampler *perf = g_new0(struct perf_sampler, 1);
    AUTO(sampler) sampler = &perf->sampler;
    sampler->engine = &engine;
    g_mutex_init(&perf->lock);
    perf->is_paused = options->is_paused;
    perf->early = batch_create();
    if (!check_rate(options->hz, error) || !create_rings(perf, options, error))
        return NULL;
    describe_events(perf, options->hz);
    if (!open_threads(perf, options, error))
        return NULL;
    if (!options->awaits_exec)
        switch_events(perf);
    return g_steal_pointer(&sampler);
}
