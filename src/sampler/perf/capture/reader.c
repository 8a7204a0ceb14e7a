#include "sampler/perf/capture/reader.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "base/lock.h"
#include "base/low_latency.h"
#include "sampler/perf/capture/placement.h"
#include "sampler/perf/translate.h"
#include "target/stop/stopper.h"
#include "target/task.h"

#define LONGEST_SWITCH (100 * MICROSECOND)
#define NO_WAIT 200 /* nanoseconds; too few to return to the program and be interrupted again */

/* Of recent captures: above the first, a deep stack's failures are made up for by a stop.
 * Above the second, the rest may be luck, and all are taken by a stop. See placement.h. */
#define OFTEN 0.1
#define MOSTLY 0.5

enum {
    MEMORY = 64,          /* of the running means, in samples */
    LONGEST_BAD_LUCK = 3, /* failures in a row */
    MOST_PENDING = 64 << 20,
    PATIENCE_PER_CAPTURE = 300,
    MOST_PATIENCE_SECONDS = 4,
};

struct capture_reader {
    struct capture_list *list;
    struct perf_ring *ring;
    size_t index;
    GThread *thread;
    int stop_fd;
    atomic_bool is_stopping;
    struct task self;
    struct placement placement;
    unsigned failures_in_a_row;
    uint64_t waited;     /* for the CPU, in all */
    bool has_preempted;  /* at the wake-up that brought the record at hand */
    double usual_switch; /* a running median */

    GMutex lock;
    struct batch *pending;
};

/* A sample on its way. */
struct attempt {
    struct captured_thread *thread;
    struct perf_sample sample;
    struct stack_extent extent;
    bool is_deep;   /* it is captured for its native stack, and not just for its script */
    bool is_prompt; /* we had its CPU in time */
    struct event event;
};

/* An event's enabled time runs while its thread does, on any CPU. */
static uint64_t read_run_time(const struct capture_reader *reader,
                              const struct captured_thread *thread)
{
    uint64_t count_and_time[2];
    return read(thread->fds[reader->index], count_and_time, sizeof count_and_time) > 0
               ? count_and_time[1]
               : UINT64_MAX;
}

static bool is_prompt(struct capture_reader *reader, uint64_t delay)
{
    if (!reader->has_preempted || delay > LONGEST_SWITCH)
        return false;
    reader->usual_switch = reader->usual_switch ?: delay;
    reader->usual_switch *= delay > reader->usual_switch ? 1.03 : 0.97;
    return delay <= 1.5 * reader->usual_switch;
}

static bool capture_in_place(struct capture_reader *reader, struct attempt *attempt)
{
    uint64_t before = read_run_time(reader, attempt->thread);
    attempt->is_prompt = is_prompt(reader, before - MIN(before, attempt->sample.enabled_time));
    if (!attempt->is_prompt)
        return false;
    struct event_sample *sample = &attempt->event.sample;
    struct cursor top = attempt->sample.stack;
    deep_threads_capture(reader->list->deep_threads, attempt->extent, attempt->event.tid, sample,
                         reader->pending);
    return read_run_time(reader, attempt->thread) == before && sample->stack.size > 0 &&
           memcmp(batch_bytes(reader->pending, sample->stack), top.next,
                  MIN(cursor_left(&top), sample->stack.size)) == 0;
}

/* One that has gone to sleep is somewhere else now, and its call would have to be taken up again.
 */
static bool is_runnable(const struct event *event)
{
    AUTO_CLEAR(task) task;
    task_init(&task, event->pid, event->tid);
    struct task_status status;
    return task_read_status(&task, &status) && status.state == 'R';
}

static bool capture_by_stop(struct capture_reader *reader, struct attempt *attempt)
{
    struct event *event = &attempt->event;
    struct stopper stopper = {event->tid, .abi = arch_host()->call_abi};
    if (!is_runnable(event) || stopper_interrupt(&stopper, NULL) != STOPPER_DONE)
        return false;
    enum stopper_result result;
    do
        result = stopper_await(&stopper, 100 * MILLISECOND);
    while (result == STOPPER_LATE
               ? !reader->is_stopping
               : result == STOPPER_GONE && stopper_follow_exec(&stopper, event->pid));
    if (result != STOPPER_DONE)
        return false;

    event->time = clock_now();
    event->sample = (struct event_sample){.weight = event->sample.weight};
    arch_host()->registers_from_ptrace(stopper.words, &event->sample.registers);
    deep_threads_capture(reader->list->deep_threads, attempt->extent, stopper.tid, &event->sample,
                         reader->pending);
    stopper_release(&stopper);
    return true;
}

static double stop_threshold(const struct attempt *attempt)
{
    return attempt->is_deep ? OFTEN : MOSTLY;
}

/* Returns the sample's weight, or 0 to skip it. Its own cost hardly counts, which would bias it. */
static uint32_t weigh(const struct capture_reader *reader, const struct attempt *attempt,
                      size_t cost)
{
    struct captured_thread *thread = attempt->thread;
    AUTO_LOCK(&thread->lock);
    double stride = thread->mean_cost * reader->list->hz / DEEP_CAPTURE_RATE;
    thread->mean_cost += (cost - thread->mean_cost) / MEMORY;
    if (cost == 0)
        return 0;
    /* One stop serves all the samples that waited for it. */
    bool is_served =
        (reader->placement.is_away || thread->failure_rate > stop_threshold(attempt)) &&
        attempt->event.time < thread->last_attempt;
    if (++thread->owed < stride || is_served)
        return 0;
    uint32_t weight = thread->owed;
    thread->owed = 0;
    return weight;
}

/* Returns the rate of failures. A backlog counts as one. */
static double note_attempt(struct captured_thread *thread, uint64_t time, bool is_verified)
{
    AUTO_LOCK(&thread->lock);
    if (time >= thread->last_attempt)
        thread->failure_rate += (!is_verified - thread->failure_rate) / MEMORY;
    thread->last_attempt = clock_now();
    return thread->failure_rate;
}

/* How soon the scheduler lets us in does not depend on what the thread is doing. */
static void defer(const struct attempt *attempt, uint32_t weight)
{
    AUTO_LOCK(&attempt->thread->lock);
    attempt->thread->owed += weight;
}

static void capture(struct capture_reader *reader, struct attempt *attempt)
{
    struct batch *batch = reader->pending;
    size_t length = batch->bytes->len;
    struct event unverified = attempt->event;
    bool is_away = reader->placement.is_away;
    bool is_verified =
        is_away ? capture_by_stop(reader, attempt) : capture_in_place(reader, attempt);
    double failure_rate = note_attempt(attempt->thread, unverified.time, is_away || is_verified);
    reader->failures_in_a_row = is_away || is_verified ? 0 : reader->failures_in_a_row + 1;
    if (!is_away && (!is_verified || failure_rate > MOSTLY)) {
        deep_threads_disown(reader->list->deep_threads, unverified.tid, &attempt->event.sample,
                            batch);
        g_byte_array_set_size(batch->bytes, length);
        bool is_bad_luck = failure_rate <= MOSTLY && reader->failures_in_a_row <= LONGEST_BAD_LUCK;
        if (is_bad_luck && !attempt->is_prompt) {
            defer(attempt, unverified.sample.weight);
            return;
        }
        is_verified = failure_rate > stop_threshold(attempt) && capture_by_stop(reader, attempt);
        if (!is_bad_luck)
            placement_leave(&reader->placement);
    }
    if (!is_verified) {
        unverified.sample.origin = STACK_UNVERIFIED;
        unverified.sample.stack =
            batch_keep(batch, attempt->sample.stack.next, cursor_left(&attempt->sample.stack));
    }
    batch_put(batch, is_verified ? attempt->event : unverified, NULL);
}

static void take_sample(struct capture_reader *reader, const struct perf_record *record)
{
    struct capture_list *list = reader->list;
    struct attempt attempt = {0};
    perf_sample_read(&attempt.sample, record, &list->attribute);
    AUTO(captured_thread) thread = attempt.thread = capture_list_find(list, attempt.sample.tid);
    if (!thread)
        return;
    attempt.event =
        perf_translate_sample(&attempt.sample, record->time, &list->attribute, reader->pending);
    size_t cost = 0;
    if (capture_list_is_deep(list, &attempt.event, &attempt.extent)) {
        cost = stack_extent_cost(attempt.extent,
                                 attempt.event.sample.registers.value[arch_host()->stack_pointer]);
        thread->last_deep = record->time;
    }
    attempt.is_deep = cost > 0 && (cost > *list->usual_copy || !attempt.extent.has_script);

    attempt.event.sample.weight = weigh(reader, &attempt, cost);
    if (reader->pending->bytes->len > MOST_PENDING)
        reader->pending->totals.lost += attempt.event.sample.weight;
    else if (attempt.event.sample.weight > 0)
        capture(reader, &attempt);
    /* A program may have run a script once, and be native from then on. */
    bool was_needed = attempt.is_deep || attempt.event.sample.script.size > 0;
    int32_t patience = thread->patience + (was_needed ? PATIENCE_PER_CAPTURE : -1);
    thread->patience = MIN(patience, (int32_t)list->hz * MOST_PATIENCE_SECONDS);
}

static void take_record(void *context, const struct perf_record *record)
{
    struct capture_reader *reader = context;
    AUTO_LOCK(&reader->lock);
    if (record->header.type == PERF_RECORD_SAMPLE)
        take_sample(reader, record);
    else if (record->header.type == PERF_RECORD_LOST)
        reader->pending->totals.lost += perf_record_lost(record);
    reader->has_preempted = false;
}

/* A wake-up that preempts at once adds nothing to the time that the scheduler has kept us waiting.
 */
static void note_wake_up(struct capture_reader *reader)
{
    struct task_schedule schedule = {0};
    reader->has_preempted = task_read_schedule(&reader->self, &schedule) &&
                            schedule.wait_time - reader->waited < NO_WAIT;
    reader->waited = schedule.wait_time;
}

static void *run(void *context)
{
    struct capture_reader *reader = context;
    placement_init(&reader->placement, reader->ring->cpu);
    low_latency_thread();
    task_init(&reader->self, getpid(), gettid());
    struct pollfd polls[] = {{reader->ring->fd, .events = POLLIN},
                             {reader->stop_fd, .events = POLLIN}};
    for (bool is_last = false; !is_last;) {
        poll(polls, G_N_ELEMENTS(polls), -1);
        is_last = reader->is_stopping;
        note_wake_up(reader);
        perf_ring_read(reader->ring, UINT64_MAX, take_record, reader);
        placement_return_if_due(&reader->placement);
    }
    task_clear(&reader->self);
    return NULL;
}

struct capture_reader *capture_reader_start(struct capture_list *list, struct perf_ring *ring,
                                            size_t index)
{
    struct capture_reader *reader = g_new(struct capture_reader, 1);
    *reader = (struct capture_reader){list, ring, index, .stop_fd = eventfd(0, EFD_CLOEXEC),
                                      .pending = batch_create()};
    g_mutex_init(&reader->lock);
    reader->thread = reader->stop_fd < 0 ? NULL : g_thread_try_new("capture", run, reader, NULL);
    if (!reader->thread)
        g_clear_pointer(&reader, capture_reader_destroy);
    return reader;
}

void capture_reader_stop(struct capture_reader *reader)
{
    if (!reader->thread)
        return;
    reader->is_stopping = true;
    eventfd_write(reader->stop_fd, 1);
    g_thread_join(g_steal_pointer(&reader->thread));
}

void capture_reader_destroy(struct capture_reader *reader)
{
    capture_reader_stop(reader);
    file_close(&reader->stop_fd);
    batch_destroy(reader->pending);
    g_mutex_clear(&reader->lock);
    g_free(reader);
}

void capture_reader_take(struct capture_reader *reader, struct batch *empty)
{
    if (!g_mutex_trylock(&reader->lock))
        return;
    batch_swap(reader->pending, empty);
    g_mutex_unlock(&reader->lock);
}
