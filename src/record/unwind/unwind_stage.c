#include "record/unwind/unwind_stage.h"

#include "base/binary/cursor.h"
#include "base/containers/each.h"
#include "code/kernel_image.h"
#include "record/unwind/sample_walk.h"
#include "record/unwind/stream_samples.h"

static void release_frame(void *frame)
{
    image_release(((struct unwind_frame *)frame)->image);
}

static void keep_stack(struct kept_stack *kept, struct kept_stack stack)
{
    FOR_EACH_IN (stack.frames, struct unwind_frame, frame)
        image_retain(frame->image);
    GArray *frames = kept->frames ?: g_array_new(false, false, sizeof(struct unwind_frame));
    g_array_set_clear_func(frames, release_frame);
    *kept = stack;
    kept->frames =
        g_array_append_vals(g_array_set_size(frames, 0), stack.frames->data, stack.frames->len);
}

/* A stack of one frame, or without a name a truncated one of none. */
static void make_remark(struct unwind_stage *stage, struct kept_stack *kept, const char *name)
{
    AUTO(code) code = code_create(CODE_KERNEL, 0, 0);
    code_set_function(code, (struct function_name){.name = name});
    code->is_complete = true;
    g_array_append_vals(g_array_set_size(stage->frames, 0),
                        &(struct unwind_frame){.image = &code->image}, name != NULL);
    keep_stack(kept, (struct kept_stack){stage->frames, .is_whole = name});
}

void unwind_stage_init(struct unwind_stage *stage, struct runtime_host *host)
{
    stage->kernel = kernel_image_create();
    stage->frames = g_array_new(false, false, sizeof(struct unwind_frame));
    stage->script = g_byte_array_new();
    stage->classes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, image_release);
    make_remark(stage, &stage->uncaught, "[blocks too short to catch]");
    make_remark(stage, &stage->early, "[before the first sample]");
    make_remark(stage, &stage->unseen, NULL);
    process_table_init(&stage->processes, host, stage->sinks);
}

void unwind_stage_clear(struct unwind_stage *stage)
{
    process_table_clear(&stage->processes);
    lost_exits_clear(&stage->lost_exits);
    g_clear_pointer(&stage->classes, g_hash_table_unref);
    g_clear_pointer(&stage->kernel, image_release);
    g_clear_pointer(&stage->frames, g_array_unref);
    g_clear_pointer(&stage->script, g_byte_array_unref);
    g_clear_pointer(&stage->uncaught.frames, g_array_unref);
    g_clear_pointer(&stage->early.frames, g_array_unref);
    g_clear_pointer(&stage->unseen.frames, g_array_unref);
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

static bool is_in_regions(const struct unwind_stage *stage, uint64_t time)
{
    return !region_filter_has_regions(stage->regions) ||
           region_filter_overlap(stage->regions, time - 1, time);
}

/* The part of a sample's weight that lies in regions. A running thread's stack must lie in one. */
static uint64_t weight_in_regions(const struct unwind_stage *stage,
                                  const struct sink_sample *sample)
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
                 struct sink_sample sample, const struct kept_stack *stack)
{
    if (sample.weight == 0 && !sample.counts)
        return;
    struct runtime_process *process = thread->process->runtime;
    thread_name_update(&thread->name, process, thread->tid, sample.time);
    if (sample.state == THREAD_RUNNING)
        thread->name.run_time += sample.weight * stage->period;
    sample.thread = tracked_thread_describe(thread);
    sample.stack =
        (struct sink_stack){stack->frames, stack->kernel_frames, stack->is_whole, &process->space};
    SINKS_CALL(stage->sinks, sample, &sample);
    stage->counts.samples += sample.weight;
    stage->counts.too_deep += stack->is_too_deep && !stack->is_whole ? sample.weight : 0;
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
    struct sink_sample sample = {event->time, .weight = event->sample.weight};
    sample.weight = weight_in_regions(stage, &sample);
    stage->counts.running += sample.weight;
    stage->counts.outside_regions += event->sample.weight - sample.weight;
    if (sample.weight == 0 && (event->sample.weight > 0 || !is_in_regions(stage, event->time)))
        return;
    stage->counts.taken += sample.weight > 0;
    count_thread(stage, event);
    struct kept_stack stack = sample_walk(stage, thread, batch, event);
    const struct code *leaf =
        stack.frames->len ? code_of(g_array_index(stack.frames, struct unwind_frame, 0).image)
                          : NULL;
    if (leaf && leaf->kind == CODE_UNKNOWN)
        stage->sampler->last_churn = event->time;
    stack.kernel_frames = add_kernel_frames(stage, batch, event->sample.kernel);
    if (stage->is_wall)
        keep_stack(&thread->running, stack);
    stage->counts.captured +=
        stack.is_whole && event->sample.origin == STACK_CAPTURED ? sample.weight : 0;
    sample.counts = event->sample.counts.size ? batch_bytes(batch, event->sample.counts) : NULL;
    send(stage, thread, sample, &stack);
}

static const struct kept_stack *place_of(const struct unwind_stage *stage,
                                         const struct tracked_thread *thread,
                                         struct event_offcpu offcpu)
{
    if (offcpu.place == OFFCPU_UNCAUGHT)
        return &stage->uncaught;
    if (offcpu.place == OFFCPU_LAST_RUN)
        return thread->running.frames   ? &thread->running
               : thread->blocked.frames ? &thread->blocked
                                        : &stage->early;
    return offcpu.block == thread->block && thread->blocked.frames ? &thread->blocked
                                                                   : &stage->unseen;
}

static void take_offcpu(struct unwind_stage *stage, pid_t tid, uint64_t time,
                        struct event_offcpu offcpu)
{
    struct tracked_thread *thread = process_table_find_thread(&stage->processes, tid);
    struct sink_sample sample = {time, offcpu.weight, .state = offcpu.state};
    sample.weight = weight_in_regions(stage, &sample);
    if (thread)
        send(stage, thread, sample, place_of(stage, thread, offcpu));
}

static void take_blocked(struct unwind_stage *stage, const struct batch *batch,
                         const struct event *event)
{
    if (!process_table_find_thread(&stage->processes, event->tid))
        return;
    struct tracked_thread *thread = process_table_thread_at(&stage->processes, event);
    keep_stack(&thread->blocked, sample_walk(stage, thread, batch, event));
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
    if (thread && event->type == EVENT_FORK)
        allocations_note_birth(&thread->process->streams.allocations, &thread->allocations,
                               event->time);
    if (thread) {
        struct sink_thread described = tracked_thread_describe(thread);
        SINKS_CALL(stage->sinks, rename, &described);
    }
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
        else if (event_has_sample(event))
            stream_samples_take(stage, batch, event);
        else if (event->type == EVENT_OFFCPU)
            take_offcpu(stage, event->tid, event->time, event->offcpu);
        else
            take_news(stage, batch, event);
    }
    lost_exits_check(&stage->lost_exits, &stage->processes, batch);
    process_table_catch_up(&stage->processes, batch->time);
    if (stage->streams.options.allocations || stage->streams.options.locks)
        stream_samples_tend(stage);
    region_filter_advance(stage->regions, batch->time);
}
