#include "record/unwind/unwind_stage.h"

#include "base/binary/cursor.h"
#include "base/containers/each.h"
#include "code/kernel_image.h"
#include "unwind/frame_search.h"

enum {
    MOST_CAPTURED = 16 /* ranges of one sample */
};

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
    make_remark(stage, &stage->uncaught, "[blocks too short to catch]");
    make_remark(stage, &stage->early, "[before the first sample]");
    make_remark(stage, &stage->unseen, NULL);
    process_table_init(&stage->processes, host, stage->sinks);
}

void unwind_stage_clear(struct unwind_stage *stage)
{
    process_table_clear(&stage->processes);
    lost_exits_clear(&stage->lost_exits);
    g_clear_pointer(&stage->kernel, image_release);
    g_clear_pointer(&stage->frames, g_array_unref);
    g_clear_pointer(&stage->script, g_byte_array_unref);
    g_clear_pointer(&stage->uncaught.frames, g_array_unref);
    g_clear_pointer(&stage->early.frames, g_array_unref);
    g_clear_pointer(&stage->unseen.frames, g_array_unref);
}

static size_t list_captured(const struct batch *batch, struct batch_span span,
                            struct stack_copy copies[static MOST_CAPTURED])
{
    struct cursor ranges = cursor_over(batch_bytes(batch, span), span.size);
    size_t count = 0;
    for (struct captured_range range;
         count < MOST_CAPTURED && cursor_copy(&ranges, &range, sizeof range);)
        copies[count++] =
            (struct stack_copy){range.address, cursor_bytes(&ranges, range.size), range.size};
    return count;
}

/* Tells the sampler how much it should copy. Returns whether the stack goes on beyond a full copy.
 */
static bool note_needs(struct unwind_stage *stage, struct tracked_thread *thread,
                       const struct event_sample *sample, const struct unwind_walk *walk,
                       bool is_whole)
{
    if (sample->origin == STACK_UNVERIFIED)
        return !is_whole;

    bool is_full = sample->stack.size == sample->stack_limit;
    bool is_elsewhere = !is_whole && walk->other_stack, has_run_out = !is_whole && walk->ran_out;
    bool is_usual = sample->origin == STACK_USUAL && !sample->block;
    uint64_t needed =
        walk->other_stack ? 0 : walk->high_end - MIN(walk->high_end, walk->stack.start);
    if (is_usual)
        stack_usage_add(
            &stage->sampler->usage,
            (struct stack_usage){1, has_run_out && is_full ? STACK_USAGE_BEYOND_COPY : needed});
    bool would_get_more =
        is_usual && is_full && sample->stack_limit < stage->sampler->largest_copy / 4 * 3;
    if (has_run_out && !is_elsewhere && is_usual && sample->stack.size < sample->stack_limit)
        deep_stack_note_hole(&thread->deep, walk,
                             MAX(sample->stack_limit, stage->sampler->largest_copy));
    else if (is_elsewhere || (has_run_out && !would_get_more))
        deep_stack_note_cut(&thread->deep, stage->deep_threads, walk, sample->origin);
    return is_elsewhere || (has_run_out && is_full);
}

static void add_script(struct unwind_stage *stage, struct tracked_thread *thread,
                       const struct batch *batch, const struct event_sample *sample,
                       const struct unwind_walk *walk)
{
    struct runtime_process *process = thread->process->runtime;
    if (sample->script.size > 0) {
        g_byte_array_append(g_byte_array_set_size(stage->script, 0),
                            batch_bytes(batch, sample->script), sample->script.size);
        runtime_process_splice(process, walk->frames,
                               cursor_over(stage->script->data, stage->script->len));
        return;
    }
    struct script_reader *reader = runtime_process_script_reader(process, walk->frames);
    if (reader)
        deep_stack_note_script(&thread->deep, stage->deep_threads, walk, reader);
}

static struct kept_stack unwind(struct unwind_stage *stage, struct tracked_thread *thread,
                                const struct batch *batch, const struct event *event)
{
    const struct event_sample *sample = &event->sample;
    struct kept_stack stack = {.frames = g_array_set_size(stage->frames, 0)};
    struct stack_copy captured[MOST_CAPTURED];
    struct unwind_walk start = runtime_process_walk(thread->process->runtime);
    start.tid = event->tid;
    start.time = event->time;
    start.registers = sample->registers;
    start.frames = stack.frames;
    start.stack =
        (struct stack_copy){.bytes = batch_bytes(batch, sample->stack), .size = sample->stack.size};
    start.script = cursor_over(batch_bytes(batch, sample->script), sample->script.size);
    start.captured = captured;
    start.captured_count = list_captured(batch, sample->captured, captured);
    if (!registers_get(&start.registers, start.arch->stack_pointer, &start.stack.start))
        return stack;

    struct unwind_walk walk = start;
    stack.is_whole = deep_stack_unwind(&thread->deep, &walk, sample->origin);
    stack.is_too_deep = note_needs(stage, thread, sample, &walk, stack.is_whole);
    if (sample->block && !stack.is_whole && !walk.ran_out)
        stack.is_whole = frame_search_unwind(&start);
    add_script(stage, thread, batch, sample, &walk);
    return stack;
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
    struct kept_stack stack = unwind(stage, thread, batch, event);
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
    keep_stack(&thread->blocked, unwind(stage, thread, batch, event));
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
        else if (event->type == EVENT_OFFCPU)
            take_offcpu(stage, event->tid, event->time, event->offcpu);
        else
            take_news(stage, batch, event);
    }
    lost_exits_check(&stage->lost_exits, &stage->processes, batch);
    process_table_catch_up(&stage->processes, batch->time);
    region_filter_advance(stage->regions, batch->time);
}
