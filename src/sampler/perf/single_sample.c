#include "sampler/perf/single_sample.h"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "sampler/perf/translate.h"

/* The timer repeats until it meets the thread outside the kernel. */
#define DELAY (20 * MICROSECOND)
#define SPIN_TIME (100 * MICROSECOND)
#define POLL_TIME (500 * MICROSECOND)
#define PATIENCE (4 * MILLISECOND)

enum {
    RING_SIZE = 64 << 10,
    COPY_SIZE = 63 << 10,
};

struct taking {
    const struct perf_event_attr *attribute;
    struct event *event;
    struct batch *batch;
};

void single_sample_init(struct single_sample *single)
{
    struct perf_event_attr *clock = &single->attribute;
    *clock = perf_attribute(PERF_COUNT_SW_TASK_CLOCK);
    clock->sample_period = DELAY;
    clock->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock->sample_regs_user = arch_host()->perf_registers;
    clock->sample_stack_user = COPY_SIZE;
    clock->wakeup_events = 1;
    perf_ring_open(&single->ring, clock, 0, RING_SIZE);
}

void single_sample_clear(struct single_sample *single)
{
    perf_ring_clear(&single->ring);
}

static bool has_come(const struct single_sample *single)
{
    return __atomic_load_n(&single->ring.page->data_head, __ATOMIC_ACQUIRE) != 0;
}

/* One that has only waited for a CPU is still where it was, and worth more patience. */
static bool has_run(const struct single_sample *single)
{
    uint64_t time;
    return read(single->ring.fd, &time, sizeof time) <= 0 || time > 10 * DELAY;
}

bool single_sample_await(struct single_sample *single, pid_t tid, int last_cpu)
{
    perf_ring_clear(&single->ring);
    if (!perf_ring_open(&single->ring, &single->attribute, tid, RING_SIZE) ||
        ioctl(single->ring.fd, PERF_EVENT_IOC_REFRESH, 1) < 0)
        return false;
    /* To be woken from another CPU takes longer than many locks are held. */
    uint64_t end = last_cpu == sched_getcpu() ? 0 : clock_now() + SPIN_TIME;
    while (!has_come(single) && clock_now() < end)
        continue;
    for (uint64_t waited = 0;
         !has_come(single) && waited < PATIENCE && !(waited && has_run(single));
         waited += POLL_TIME)
        ppoll(&(struct pollfd){single->ring.fd, .events = POLLIN}, 1,
              &(struct timespec){.tv_nsec = POLL_TIME}, NULL);
    return has_come(single);
}

static void take_record(void *context, const struct perf_record *record)
{
    const struct taking *taking = context;
    struct perf_sample sample;
    if (record->header.type != PERF_RECORD_SAMPLE ||
        !perf_sample_read(&sample, record, taking->attribute))
        return;
    struct event *event = taking->event;
    event->time = record->time;
    event->sample =
        perf_translate_sample(&sample, record->time, taking->attribute, taking->batch).sample;
    event->sample.stack = batch_keep(taking->batch, sample.stack.next, cursor_left(&sample.stack));
}

void single_sample_take(struct single_sample *single, struct event *event, struct batch *batch)
{
    if (single->ring.page)
        perf_ring_read(&single->ring, UINT64_MAX, take_record,
                       &(struct taking){&single->attribute, event, batch});
    perf_ring_clear(&single->ring);
}
