#include "record/unwind/sample_walk.h"

#include "unwind/frame_search.h"

enum {
    MOST_CAPTURED = 16 /* ranges of one sample */
};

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

struct kept_stack sample_walk(struct unwind_stage *stage, struct tracked_thread *thread,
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

    start.is_return =
        sample->origin == STACK_AT_CALL && unwind_follows_call(&start, start.registers.pc);
    struct unwind_walk walk = start;
    stack.is_whole = deep_stack_unwind(&thread->deep, &walk, sample->origin);
    if (event->type == EVENT_SAMPLE)
        stack.is_too_deep = note_needs(stage, thread, sample, &walk, stack.is_whole);
    if (sample->block && sample->origin != STACK_AT_CALL && !stack.is_whole && !walk.ran_out)
        stack.is_whole = frame_search_unwind(&start);
    if (event->type == EVENT_SAMPLE || sample->script.size > 0)
        add_script(stage, thread, batch, sample, &walk);
    return stack;
}
