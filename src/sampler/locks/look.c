#include "sampler/locks/look.h"

#include "base/clock.h"
#include "target/task.h"

/* Later than this after its sample, a holder may have let go and taken the lock again. */
#define LONGEST_DOUBT (100 * MICROSECOND)

enum {
    MOST_WAITERS = 8, /* of more, so many are chosen by chance and weigh for all */
    /* To sample a holder lengthens its hold, so only one look in so many does. */
    HOLDER_DIVISOR = 4,
    USUAL_COPY = 128 << 10,
    LARGEST_COPY = 1 << 20,
};

static void copy_stack(const struct lock_look *look, struct event *event, size_t size)
{
    struct event_sample *sample = &event->sample;
    uint64_t sp = sample->registers.value[arch_host()->stack_pointer];
    struct stack_extent extent;
    sample->stack_limit = size ? MIN(size, LARGEST_COPY) : USUAL_COPY;
    if (!size && deep_threads_find(look->deep_threads, event->tid, &extent) &&
        stack_extent_exceeds(extent, sp, USUAL_COPY))
        deep_threads_capture(look->deep_threads, extent, event->tid, sample, look->batch);
    else
        sample->stack = batch_keep_memory(look->batch, event->tid, sp, sample->stack_limit);
}

/* The time still counts, with no stack. */
static void discard_stack(const struct lock_look *look, struct event *event)
{
    deep_threads_disown(look->deep_threads, event->tid, &event->sample, look->batch);
    event->sample = (struct event_sample){0};
}

static void put(const struct lock_look *look, struct event event, double factor, const char *class)
{
    event.sample.weight = MIN(factor * look->duration / MICROSECOND + 0.5, UINT32_MAX);
    batch_put(look->batch, event, class);
}

static void sample_waiter(const struct lock_look *look, size_t index, double factor)
{
    struct lock_wait wait;
    if (!look->reader->describe(look->reader, index, &wait))
        return;
    struct event event = {EVENT_WAITER, look->pid, wait.tid, clock_now(),
                          .sample = {wait.registers, .origin = wait.origin, .block = 1}};
    copy_stack(look, &event, wait.stack_size);
    if (!look->reader->is_waiting(look->reader, index))
        discard_stack(look, &event);
    put(look, event, factor, wait.class);
}

static bool still_holds(const struct lock_look *look, size_t index, pid_t tid)
{
    return look->reader->holder(look->reader, index) == tid;
}

static void sample_thread(const struct lock_look *look, size_t index, struct event *event)
{
    AUTO_CLEAR(task) task;
    task_init(&task, look->pid, event->tid);
    struct task_call call, after;
    struct task_status status;
    if (task_locate(&task, &call) == TASK_BLOCKED) {
        event->sample = (struct event_sample){.registers.pc = call.pc, .block = 1};
        registers_set(&event->sample.registers, arch_host()->stack_pointer, call.sp);
        copy_stack(look, event, 0);
        if (!still_holds(look, index, event->tid) || task_locate(&task, &after) != TASK_BLOCKED ||
            after.sp != call.sp || after.pc != call.pc)
            discard_stack(look, event);
    } else if (task_read_status(&task, &status)) {
        bool is_good = single_sample_await(look->single, event->tid, (int)status.processor) &&
                       still_holds(look, index, event->tid);
        uint64_t checked = clock_now();
        single_sample_take(look->single, event, look->batch);
        if (!is_good || checked > event->time + LONGEST_DOUBT)
            discard_stack(look, event);
    }
}

static void sample_holder(const struct lock_look *look, size_t index, double factor)
{
    struct lock_wait wait;
    if (!look->reader->describe(look->reader, index, &wait))
        return;
    pid_t holder = look->reader->holder(look->reader, index);
    struct event event = {EVENT_HOLDER, look->pid, holder ?: wait.tid, .time = clock_now()};
    /* A waiter that has the lock by now was found during the handover. */
    if (holder && holder != wait.tid)
        sample_thread(look, index, &event);
    else
        event.sample.origin = STACK_UNHELD;
    put(look, event, factor, wait.class);
}

void lock_look_take(const struct lock_look *look)
{
    size_t count = look->reader->find(look->reader), chosen = MIN(count, MOST_WAITERS);
    if (count == 0)
        return;
    size_t first = g_random_int_range(0, (int32_t)count);
    for (size_t i = 0; i < chosen; i++)
        sample_waiter(look, (first + i * count / chosen) % count, (double)count / chosen);
    /* Last, since it takes the longest, and waiters move on. */
    if (g_random_int_range(0, HOLDER_DIVISOR) == 0)
        sample_holder(look, first, (double)count * HOLDER_DIVISOR);
}
