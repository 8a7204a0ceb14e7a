#include "record/unwind/unwind_stage.h"

#include "base/binary/cursor.h"
#include "base/clock.h"
#include "code/kernel_image.h"
#include "unwind/frame_search.h"
#include "unwind/join.h"

/* One cut stack may be a freak; two within this time are worth watching the thread for. */
#define REPEATED_CUT_TIME (50 * MILLISECOND)

enum {
    MAX_DEEP_THREADS = 16
};

void unwind_stage_init(struct unwind_stage *stage, struct runtime_host *host)
{
    stage->kernel = kernel_image_create();
    stage->frames = g_array_new(false, false, sizeof(struct unwind_frame));
    stage->deep_tids = g_array_new(false, false, sizeof(pid_t));
    process_table_init(&stage->processes, host);
}

void unwind_stage_clear(struct unwind_stage *stage)
{
    process_table_clear(&stage->processes);
    lost_exits_clear(&stage->lost_exits);
    stack_table_clear(&stage->stacks);
    g_clear_pointer(&stage->kernel, image_release);
    g_clear_pointer(&stage->frames, g_array_unref);
    g_clear_pointer(&stage->deep_tids, g_array_unref);
}

uint64_t unwind_stage_poll_deep_threads(struct unwind_stage *stage)
{
    if (stage->deep_tids->len == 0 || clock_now() < stage->next_poll)
        return stage->deep_tids->len ? stage->next_poll : 0;
    stage->next_poll = UINT64_MAX;
    for (size_t i = stage->deep_tids->len; i-- > 0;) {
        pid_t tid = g_array_index(stage->deep_tids, pid_t, i);
        struct tracked_thread *thread = process_table_find_thread(&stage->processes, tid);
        uint64_t next = thread && thread->join
                            ? join_watch(thread->join, &thread->process->runtime->target)
                            : 0;
        if (next) {
            stage->next_poll = MIN(stage->next_poll, next);
            continue;
        }
        g_array_remove_index_fast(stage->deep_tids, i);
        if (thread)
            g_clear_pointer(&thread->join, join_destroy);
    }
    return stage->deep_tids->len ? stage->next_poll : 0;
}

static bool finish_from_live_thread(struct unwind_stage *stage, struct tracked_thread *thread,
                                    const struct unwind_walk *start, struct unwind_walk *walk)
{
    bool is_repeated = walk->time - thread->last_cut < REPEATED_CUT_TIME;
    thread->last_cut = walk->time;
    if (!thread->join && is_repeated && stage->deep_tids->len < MAX_DEEP_THREADS) {
        thread->join = join_create();
        g_array_append_val(stage->deep_tids, thread->tid);
        stage->next_poll = 0;
    }
    bool is_joined = thread->join && join_finish(thread->join, start, walk);
    stage->counts.joined += is_joined;
    return is_joined;
}

/* Returns whether the stack is whole. `*is_deep` says if it goes on beyond a full copy. */
static bool unwind(struct unwind_stage *stage, struct tracked_thread *thread,
                   const struct batch *batch, const struct event *event, bool *is_deep)
{
    const struct event_sample *sample = &event->sample;
    struct unwind_walk start = runtime_process_walk(thread->process->runtime);
    start.tid = event->tid;
    start.time = event->time;
    start.registers = sample->registers;
    start.frames = stage->frames;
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
    stack_usage_add(
        &stage->sampler->usage,
        stack_usage_of_walk(*is_deep ? STACK_USAGE_BEYOND_COPY : needed, sample->stack.size));
    /* A copy also ends early at a page that the thread has never touched. */
    bool more_would_be_copied =
        copy_is_full && sample->stack_limit < stage->sampler->largest_copy / 4 * 3;
    return is_whole || (is_cut && !more_would_be_copied &&
                        finish_from_live_thread(stage, thread, &start, &walk));
}

static size_t add_kernel_frames(struct unwind_stage *stage, const struct batch *batch,
                                struct batch_span chain)
{
    size_t count = chain.size / sizeof(uint64_t);
    struct cursor addresses = cursor_over(batch_bytes(batch, chain), chain.size);
    for (size_t i = 0; i < count; i++) {
        struct unwind_frame frame = {stage->kernel, .address = cursor_u64(&addresses) - (i > 0)};
        g_array_insert_val(stage->frames, i, frame);
    }
    return count;
}

static void send_row(struct unwind_stage *stage, uint32_t row, bool *is_sent,
                     struct profile_thread thread)
{
    if (row && !*is_sent)
        write_batch_add(stage->write_batch,
                        &(struct item){ITEM_THREAD, thread.pid, .thread = {row, thread.tid},
                                       .text = g_strdup(thread.name)});
    *is_sent = row;
}

/* Sends the rows of the thread and its process that are new, or have a new name. */
static void send_rows(struct unwind_stage *stage, struct tracked_thread *thread)
{
    struct process_name *process = &thread->process->name;
    pid_t pid = thread->process->runtime->target.pid;
    send_row(stage, process->row, &process->row_is_sent,
             (struct profile_thread){pid, pid, process->text});
    send_row(stage, thread->name.row, &thread->name.row_is_sent,
             (struct profile_thread){pid, thread->tid, thread->name.text});
}

static uint32_t row_for_sample(struct unwind_stage *stage, struct tracked_thread *thread,
                               const struct profile_sample *sample)
{
    thread_name_update(&thread->name, thread->process->runtime, thread->tid, sample->time);
    if (sample->state == THREAD_RUNNING)
        thread->name.run_time += sample->weight * stage->period;
    if (!thread->process->name.row)
        thread->process->name.row = ++stage->thread_count;
    if (!thread->name.row)
        thread->name.row = ++stage->thread_count;
    send_rows(stage, thread);
    return thread->name.row;
}

static bool is_in_regions(const struct unwind_stage *stage, uint64_t time)
{
    return !region_filter_has_regions(stage->regions) ||
           region_filter_overlap(stage->regions, time - 1, time);
}

/* The part of a sample's weight that lies in regions. A running thread's stack must lie in one. */
static uint64_t weight_in_regions(const struct unwind_stage *stage,
                                  const struct profile_sample *sample)
{
    uint64_t end = sample->time, start = end - MIN(end, sample->weight * stage->period);
    if (!region_filter_has_regions(stage->regions))
        return sample->weight;
    if (sample->weight == 1 || sample->state == THREAD_RUNNING) {
        bool is_inside = is_in_regions(stage, end);
        if (sample->weight == 1 || !is_inside)
            return is_inside;
    }
    return (region_filter_overlap(stage->regions, start, end) + stage->period / 2) / stage->period;
}

static void send(struct unwind_stage *stage, struct tracked_thread *thread,
                 struct profile_sample sample, struct known_stack stack)
{
    if (sample.weight == 0 && !sample.counts)
        return;
    sample.thread = row_for_sample(stage, thread, &sample);
    write_batch_add(stage->write_batch, &(struct item){ITEM_SAMPLE, .sample = sample});
    stage->counts.samples += sample.weight;
    stage->counts.too_deep += stack.is_too_deep ? sample.weight : 0;
}

static struct known_stack intern_stack(struct unwind_stage *stage, struct tracked_thread *thread,
                                       const struct batch *batch, const struct event *event)
{
    g_array_set_size(stage->frames, 0);
    struct stack_request request = {.frames = stage->frames,
                                    .space = &thread->process->runtime->space};
    bool is_deep = false;
    request.is_whole = unwind(stage, thread, batch, event, &is_deep);
    request.kernel_frames = add_kernel_frames(stage, batch, event->sample.kernel);
    return (struct known_stack){
        stack_table_intern(&stage->stacks, &request, &thread->trail, stage->write_batch),
        request.is_whole, is_deep && !request.is_whole};
}

static void count_thread(struct unwind_stage *stage, const struct event *event)
{
    struct tracked_thread *thread = process_table_find_thread(&stage->processes, event->tid);
    if (thread && !thread->has_run &&
        region_filter_overlap(stage->regions, event->time - 1, event->time)) {
        thread->has_run = true;
        stage->counts.threads++;
    }
}

static void take_running(struct unwind_stage *stage, const struct batch *batch,
                         const struct event *event)
{
    struct tracked_thread *thread = process_table_thread_at(&stage->processes, event);
    struct profile_sample sample = {event->time, .weight = event->sample.weight};
    sample.weight = weight_in_regions(stage, &sample);
    stage->counts.running += sample.weight;
    stage->counts.outside_regions += event->sample.weight - sample.weight;
    if (sample.weight == 0 && (event->sample.weight > 0 || !is_in_regions(stage, event->time)))
        return;
    stage->counts.taken += sample.weight > 0;
    count_thread(stage, event);
    thread->running = intern_stack(stage, thread, batch, event);
    sample.stack = thread->running.id;
    struct batch_span counts = event->sample.counts;
    if (counts.size > 0) {
        sample.counts = stage->write_batch->counts->len + 1;
        g_array_append_vals(stage->write_batch->counts, batch_bytes(batch, counts),
                            counts.size / sizeof(uint64_t));
    }
    send(stage, thread, sample, thread->running);
}

/* A stack of one frame, which only says something. `id` remembers it. */
static struct known_stack marker_stack(struct unwind_stage *stage,
                                       const struct tracked_thread *thread, const char *name,
                                       uint32_t *id)
{
    if (!*id) {
        AUTO(code) code = code_create(CODE_KERNEL, 0, 0);
        code_set_function(code, (struct function_name){.name = name});
        code->is_complete = true;
        g_array_set_size(stage->frames, 0);
        g_array_append_vals(stage->frames, &(struct unwind_frame){.image = &code->image}, 1);
        AUTO_CLEAR(stack_trail) trail = {0};
        struct stack_request request = {stage->frames, 0, true, &thread->process->runtime->space};
        *id = stack_table_intern(&stage->stacks, &request, &trail, stage->write_batch);
    }
    return (struct known_stack){*id, .is_whole = true};
}

static void take_offcpu(struct unwind_stage *stage, pid_t tid, uint64_t time,
                        struct event_offcpu offcpu)
{
    struct tracked_thread *thread = process_table_find_thread(&stage->processes, tid);
    if (!thread)
        return;
    struct known_stack stack = {0};
    if (offcpu.place == OFFCPU_UNCAUGHT)
        stack =
            marker_stack(stage, thread, "[blocks too short to catch]", &stage->markers.uncaught);
    else if (!thread->running.id && !thread->blocked.id && offcpu.place == OFFCPU_LAST_RUN)
        stack = marker_stack(stage, thread, "[before the first sample]", &stage->markers.early);
    else if (offcpu.place == OFFCPU_LAST_RUN)
        stack = thread->running.id ? thread->running : thread->blocked;
    else if (offcpu.block == thread->block)
        stack = thread->blocked;
    struct profile_sample sample = {time, .stack = stack.id ?: PROFILE_TRUNCATED_STACK,
                                    .weight = offcpu.weight, .state = offcpu.state};
    sample.weight = weight_in_regions(stage, &sample);
    send(stage, thread, sample, stack);
}

static void take_blocked(struct unwind_stage *stage, const struct batch *batch,
                         const struct event *event)
{
    if (!process_table_find_thread(&stage->processes, event->tid))
        return;
    struct tracked_thread *thread = process_table_thread_at(&stage->processes, event);
    thread->blocked = intern_stack(stage, thread, batch, event);
    thread->block = event->sample.block;
    take_offcpu(
        stage, event->tid, event->time,
        (struct event_offcpu){OFFCPU_BLOCK, THREAD_BLOCKED, event->sample.weight, thread->block});
}

static void take_news(struct unwind_stage *stage, const struct batch *batch,
                      const struct event *event)
{
    if (event->type == EVENT_EXIT)
        count_thread(stage, event);
    process_table_apply(&stage->processes, batch, event);
    if (event->type == EVENT_FORK)
        count_thread(stage, event);
    struct tracked_thread *thread = process_table_find_thread(&stage->processes, event->tid);
    if (thread)
        send_rows(stage, thread);
}

void unwind_stage_follow(struct unwind_stage *stage, const struct batch *batch)
{
    /* One process's region decides on the samples of all. */
    if (region_filter_has_regions(stage->regions))
        process_table_poll(&stage->processes);
    for (size_t i = 0; i < batch->events->len; i++) {
        const struct event *event = batch_event(batch, i);
        if (event->type == EVENT_SAMPLE && event->sample.block)
            take_blocked(stage, batch, event);
        else if (event->type == EVENT_SAMPLE)
            take_running(stage, batch, event);
        else if (event->type == EVENT_OFFCPU)
            take_offcpu(stage, event->tid, event->time, event->offcpu);
        else
            take_news(stage, batch, event);
        unwind_stage_poll_deep_threads(stage);
    }
    lost_exits_check(&stage->lost_exits, &stage->processes, batch);
    process_table_catch_up(&stage->processes, batch->time);
    region_filter_advance(stage->regions, batch->time);
}
