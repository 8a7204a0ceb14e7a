#include "record/tracker.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "code/kernel_image.h"
#include "record/frame_search.h"
#include "unwind/join.h"

/* One cut stack may be a freak; two within this time are worth watching the thread for. */
#define REPEATED_CUT_TIME (50 * MILLISECOND)

enum {
    MAX_DEEP_THREADS = 16
};

void tracker_init(struct tracker *tracker, struct runtime_host *host)
{
    tracker->kernel = kernel_image_create();
    tracker->frames = g_array_new(false, false, sizeof(struct unwind_frame));
    tracker->deep_tids = g_array_new(false, false, sizeof(pid_t));
    family_init(&tracker->family, host);
}

void tracker_clear(struct tracker *tracker)
{
    family_clear(&tracker->family);
    stack_table_clear(&tracker->stacks);
    g_clear_pointer(&tracker->kernel, image_release);
    g_clear_pointer(&tracker->frames, g_array_unref);
    g_clear_pointer(&tracker->deep_tids, g_array_unref);
}

uint64_t tracker_watch(struct tracker *tracker)
{
    if (tracker->deep_tids->len == 0 || clock_now() < tracker->next_look)
        return tracker->deep_tids->len ? tracker->next_look : 0;
    tracker->next_look = UINT64_MAX;
    for (size_t i = tracker->deep_tids->len; i-- > 0;) {
        pid_t tid = g_array_index(tracker->deep_tids, pid_t, i);
        struct family_thread *thread = family_find_thread(&tracker->family, tid);
        uint64_t next = thread && thread->join
                            ? join_watch(thread->join, &thread->process->runtime->target)
                            : 0;
        if (next) {
            tracker->next_look = MIN(tracker->next_look, next);
            continue;
        }
        g_array_remove_index_fast(tracker->deep_tids, i);
        if (thread)
            g_clear_pointer(&thread->join, join_destroy);
    }
    return tracker->deep_tids->len ? tracker->next_look : 0;
}

static bool finish_from_live_thread(struct tracker *tracker, struct family_thread *thread,
                                    const struct unwind_walk *start, struct unwind_walk *walk)
{
    bool is_repeated = walk->time - thread->last_cut < REPEATED_CUT_TIME;
    thread->last_cut = walk->time;
    if (!thread->join && is_repeated && tracker->deep_tids->len < MAX_DEEP_THREADS) {
        thread->join = join_create();
        g_array_append_val(tracker->deep_tids, thread->tid);
        tracker->next_look = 0;
    }
    bool is_joined = thread->join && join_finish(thread->join, start, walk);
    tracker->counts.joined += is_joined;
    return is_joined;
}

/* Returns whether the stack is whole. `*is_deep` says if it goes on beyond a full copy. */
static bool unwind(struct tracker *tracker, struct family_thread *thread, const struct batch *batch,
                   const struct event *event, bool *is_deep)
{
    const struct event_sample *sample = &event->sample;
    struct unwind_walk start = runtime_process_walk(thread->process->runtime);
    start.tid = event->tid;
    start.time = event->time;
    start.registers = sample->registers;
    start.frames = tracker->frames;
    start.stack =
        (struct stack_copy){.bytes = batch_bytes(batch, sample->stack), .size = sample->stack.size};
    if (!registers_get(&start.registers, start.arch->stack_pointer, &start.stack.start))
        return false;

    struct unwind_walk walk = start;
    bool is_whole = unwind_stack(&walk);
    bool is_cut = !is_whole && walk.ran_out,
         copy_is_full = sample->stack.size == sample->stack_limit;
    *is_deep = is_cut && copy_is_full;
    if (sample->block)
        return is_whole || (!walk.ran_out && frame_search_unwind(&start));
    uint64_t needed = walk.high_end - MIN(walk.high_end, walk.stack.start);
    needs_add(&tracker->sampler->needs,
              needs_of_walk(*is_deep ? NEEDS_MORE : needed, sample->stack.size));
    /* A copy also ends early at a page that the thread has never touched. */
    bool more_would_be_copied =
        copy_is_full && sample->stack_limit < tracker->sampler->largest_copy / 4 * 3;
    return is_whole || (is_cut && !more_would_be_copied &&
                        finish_from_live_thread(tracker, thread, &start, &walk));
}

static size_t add_kernel_frames(struct tracker *tracker, const struct batch *batch,
                                struct batch_span chain)
{
    size_t count = chain.size / sizeof(uint64_t);
    struct cursor addresses = cursor_over(batch_bytes(batch, chain), chain.size);
    for (size_t i = 0; i < count; i++) {
        struct unwind_frame frame = {tracker->kernel, .address = cursor_u64(&addresses) - (i > 0)};
        g_array_insert_val(tracker->frames, i, frame);
    }
    return count;
}

static void send_row(struct tracker *tracker, uint32_t row, bool *is_sent,
                     struct profile_thread thread)
{
    if (row && !*is_sent)
        parcel_add(tracker->parcel,
                   &(struct item){ITEM_THREAD, thread.pid, .thread = {row, thread.tid},
                                  .text = g_strdup(thread.name)});
    *is_sent = row;
}

/* Sends the rows of the thread and its process that are new, or have a new name. */
static void send_rows(struct tracker *tracker, struct family_thread *thread)
{
    struct process_name *process = &thread->process->name;
    pid_t pid = thread->process->runtime->target.pid;
    send_row(tracker, process->row, &process->row_is_sent,
             (struct profile_thread){pid, pid, process->text});
    send_row(tracker, thread->name.row, &thread->name.row_is_sent,
             (struct profile_thread){pid, thread->tid, thread->name.text});
}

static uint32_t row_for_sample(struct tracker *tracker, struct family_thread *thread,
                               const struct profile_sample *sample)
{
    thread_name_update(&thread->name, thread->process->runtime, thread->tid, sample->time);
    if (sample->state == THREAD_RUNNING)
        thread->name.run_time += sample->weight * tracker->period;
    if (!thread->process->name.row)
        thread->process->name.row = ++tracker->thread_count;
    if (!thread->name.row)
        thread->name.row = ++tracker->thread_count;
    send_rows(tracker, thread);
    return thread->name.row;
}

static bool is_in_regions(const struct tracker *tracker, uint64_t time)
{
    return !gate_has_regions(tracker->gate) || gate_overlap(tracker->gate, time - 1, time);
}

/* The part of a sample's weight that lies in regions. A running thread's stack must lie in one. */
static uint64_t weight_in_regions(const struct tracker *tracker,
                                  const struct profile_sample *sample)
{
    uint64_t end = sample->time, start = end - MIN(end, sample->weight * tracker->period);
    if (!gate_has_regions(tracker->gate))
        return sample->weight;
    if (sample->weight == 1 || sample->state == THREAD_RUNNING) {
        bool is_inside = is_in_regions(tracker, end);
        if (sample->weight == 1 || !is_inside)
            return is_inside;
    }
    return (gate_overlap(tracker->gate, start, end) + tracker->period / 2) / tracker->period;
}

static void send(struct tracker *tracker, struct family_thread *thread,
                 struct profile_sample sample, struct known_stack stack)
{
    if (sample.weight == 0 && !sample.counts)
        return;
    sample.thread = row_for_sample(tracker, thread, &sample);
    parcel_add(tracker->parcel, &(struct item){ITEM_SAMPLE, .sample = sample});
    tracker->counts.samples += sample.weight;
    tracker->counts.too_deep += stack.is_too_deep ? sample.weight : 0;
}

static struct known_stack intern_stack(struct tracker *tracker, struct family_thread *thread,
                                       const struct batch *batch, const struct event *event)
{
    g_array_set_size(tracker->frames, 0);
    struct stack_request request = {.frames = tracker->frames,
                                    .space = &thread->process->runtime->space};
    bool is_deep = false;
    request.is_whole = unwind(tracker, thread, batch, event, &is_deep);
    request.kernel_frames = add_kernel_frames(tracker, batch, event->sample.kernel);
    return (struct known_stack){
        stack_table_intern(&tracker->stacks, &request, &thread->trail, tracker->parcel),
        request.is_whole, is_deep && !request.is_whole};
}

static void count_thread(struct tracker *tracker, const struct event *event)
{
    struct family_thread *thread = family_find_thread(&tracker->family, event->tid);
    if (thread && !thread->has_run && gate_overlap(tracker->gate, event->time - 1, event->time)) {
        thread->has_run = true;
        tracker->counts.threads++;
    }
}

static void take_running(struct tracker *tracker, const struct batch *batch,
                         const struct event *event)
{
    struct family_thread *thread = family_thread_at(&tracker->family, event);
    struct profile_sample sample = {event->time, .weight = event->sample.weight};
    sample.weight = weight_in_regions(tracker, &sample);
    tracker->counts.running += sample.weight;
    tracker->counts.gated += event->sample.weight - sample.weight;
    if (sample.weight == 0 && (event->sample.weight > 0 || !is_in_regions(tracker, event->time)))
        return;
    tracker->counts.taken += sample.weight > 0;
    count_thread(tracker, event);
    thread->running = intern_stack(tracker, thread, batch, event);
    sample.stack = thread->running.id;
    struct batch_span counts = event->sample.counts;
    if (counts.size > 0) {
        sample.counts = tracker->parcel->counts->len + 1;
        g_array_append_vals(tracker->parcel->counts, batch_bytes(batch, counts),
                            counts.size / sizeof(uint64_t));
    }
    send(tracker, thread, sample, thread->running);
}

/* A stack of one frame, which only says something. `id` remembers it. */
static struct known_stack marker_stack(struct tracker *tracker, const struct family_thread *thread,
                                       const char *name, uint32_t *id)
{
    if (!*id) {
        AUTO(code) code = code_create(CODE_KERNEL, 0, 0);
        code_set_function(code, (struct function_name){.name = name});
        code->is_complete = true;
        g_array_set_size(tracker->frames, 0);
        g_array_append_vals(tracker->frames, &(struct unwind_frame){.image = &code->image}, 1);
        AUTO_CLEAR(stack_trail) trail = {0};
        struct stack_request request = {tracker->frames, 0, true, &thread->process->runtime->space};
        *id = stack_table_intern(&tracker->stacks, &request, &trail, tracker->parcel);
    }
    return (struct known_stack){*id, .is_whole = true};
}

static void take_dwell(struct tracker *tracker, pid_t tid, uint64_t time, struct event_dwell dwell)
{
    struct family_thread *thread = family_find_thread(&tracker->family, tid);
    if (!thread)
        return;
    struct known_stack stack = {0};
    if (dwell.place == DWELL_UNCAUGHT)
        stack = marker_stack(tracker, thread, "[blocks too short to catch]",
                             &tracker->markers.uncaught);
    else if (!thread->running.id && !thread->blocked.id && dwell.place == DWELL_LAST_RUN)
        stack = marker_stack(tracker, thread, "[before the first sample]", &tracker->markers.early);
    else if (dwell.place == DWELL_LAST_RUN)
        stack = thread->running.id ? thread->running : thread->blocked;
    else if (dwell.block == thread->block)
        stack = thread->blocked;
    struct profile_sample sample = {time, .stack = stack.id ?: PROFILE_TRUNCATED_STACK,
                                    .weight = dwell.weight, .state = dwell.state};
    sample.weight = weight_in_regions(tracker, &sample);
    send(tracker, thread, sample, stack);
}

static void take_blocked(struct tracker *tracker, const struct batch *batch,
                         const struct event *event)
{
    if (!family_find_thread(&tracker->family, event->tid))
        return;
    struct family_thread *thread = family_thread_at(&tracker->family, event);
    thread->blocked = intern_stack(tracker, thread, batch, event);
    thread->block = event->sample.block;
    take_dwell(
        tracker, event->tid, event->time,
        (struct event_dwell){DWELL_BLOCK, THREAD_BLOCKED, event->sample.weight, thread->block});
}

static void take_news(struct tracker *tracker, const struct batch *batch, const struct event *event)
{
    if (event->type == EVENT_EXIT)
        count_thread(tracker, event);
    family_apply(&tracker->family, batch, event);
    if (event->type == EVENT_FORK)
        count_thread(tracker, event);
    struct family_thread *thread = family_find_thread(&tracker->family, event->tid);
    if (thread)
        send_rows(tracker, thread);
}

void tracker_follow(struct tracker *tracker, const struct batch *batch)
{
    /* One process's region decides on the samples of all. */
    if (gate_has_regions(tracker->gate))
        family_poll(&tracker->family);
    for (size_t i = 0; i < batch->events->len; i++) {
        const struct event *event = batch_event(batch, i);
        if (event->type == EVENT_SAMPLE && event->sample.block)
            take_blocked(tracker, batch, event);
        else if (event->type == EVENT_SAMPLE)
            take_running(tracker, batch, event);
        else if (event->type == EVENT_DWELL)
            take_dwell(tracker, event->tid, event->time, event->dwell);
        else
            take_news(tracker, batch, event);
        tracker_watch(tracker);
    }
    family_catch_up(&tracker->family, batch->time);
    gate_advance(tracker->gate, batch->time);
}
