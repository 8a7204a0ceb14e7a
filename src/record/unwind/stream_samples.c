#include "record/unwind/stream_samples.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/streams.h"
#include "record/unwind/sample_walk.h"

enum {
    MOST_CLASSES = 1 << 16
};

static bool tend_process(struct unwind_stage *stage, struct tracked_process *process,
                         GError **error)
{
    const struct stream_options *options = &stage->streams.options;
    struct allocations *allocations = &process->streams.allocations;
    /* A program with one thread has no one to wait for. */
    if (options->locks && process->thread_count > 1)
        process_streams_watch_locks(&process->streams, process->runtime, stage->sampler->locks);
    bool is_good =
        !options->allocations || allocations_tend(allocations, process->runtime, stage->sampler,
                                                  options->allocation_interval, error);
    stage->streams.has_met_allocator |= allocations->sampler || !is_good;
    return is_good || error_prefix(error, "cannot sample the allocations of process %d",
                                   process->runtime->target.pid);
}

bool stream_samples_begin(struct unwind_stage *stage, GError **error)
{
    g_autoptr(GList) processes = g_hash_table_get_values(stage->processes.processes);
    for (GList *link = processes; link; link = link->next)
        if (!tend_process(stage, link->data, error))
            return false;
    if (stage->streams.options.allocations && !stage->streams.has_met_allocator)
        return error_set(error,
                         "cannot sample allocations: that is no JVM, and only a JVM's can be; "
                         "attach to the JVM itself, or see who grows the heap with -e page-faults");
    return true;
}

static void tend_or_warn(G_GNUC_UNUSED void *pid, void *process, void *context)
{
    struct unwind_stage *stage = context;
    g_autoptr(GError) error = NULL;
    if (!tend_process(stage, process, &error))
        runtime_warn(stage->processes.host, "%s", error->message);
}

void stream_samples_tend(struct unwind_stage *stage)
{
    g_hash_table_foreach(stage->processes.processes, tend_or_warn, stage);
}

static struct unwind_frame stand_in(struct unwind_stage *stage, enum code_kind kind,
                                    const char *name)
{
    struct code *code = g_hash_table_lookup(stage->classes, name);
    if (!code) {
        code = code_create_stand_in(kind, NULL, name);
        g_hash_table_insert(stage->classes, (void *)code->function.name, code);
    }
    return (struct unwind_frame){.image = &code->image};
}

/* A runtime's stubs lead to its allocator and its locks, and say nothing of the program. */
static bool is_glue(const struct unwind_frame *frame)
{
    const struct code *code = code_of(frame->image);
    return code && code->kind == CODE_STUB && !code->compile_id && code->size > 1;
}

static void put_class(struct unwind_stage *stage, GArray *frames, size_t replaced,
                      const char *class)
{
    while (replaced + 1 < frames->len &&
           is_glue(&g_array_index(frames, struct unwind_frame, replaced)))
        replaced++;
    struct unwind_frame leaf = stand_in(stage, CODE_CLASS, class);
    g_array_prepend_val(g_array_remove_range(frames, 0, replaced), leaf);
}

static void send(struct unwind_stage *stage, struct tracked_thread *thread, uint64_t time,
                 const struct kept_stack *stack, enum stream_kind kind, double amount)
{
    struct runtime_process *process = thread->process->runtime;
    thread_name_update(&thread->name, process, thread->tid, time);
    struct sink_sample sample = {
        .time = time,
        .weight = amount + g_random_double(), /* so that fractions add up */
        .stream = stage->streams.ids[kind],
        .thread = tracked_thread_describe(thread),
        .stack = {stack->frames, 0, stack->is_whole, &process->space},
    };
    SINKS_CALL(stage->sinks, sample, &sample);
    struct stream_sums *sums = &stage->streams.sums[kind];
    sums->samples++;
    sums->amount += sample.weight;
    sums->whole += stack->is_whole ? sample.weight : 0;
}

static void take_hit(struct unwind_stage *stage, struct tracked_thread *thread,
                     const struct batch *batch, const struct event *event, bool is_wanted)
{
    struct allocations *allocations = &thread->process->streams.allocations;
    const struct event_sample *sample = &event->sample;
    if (!allocations_accept(allocations, &thread->allocations, event))
        return;
    struct kept_stack stack = sample_walk(stage, thread, batch, event);
    const struct arch *arch = arch_host();
    struct unwind_walk walk = {arch, .frames = stack.frames,
                               .stack = {sample->registers.value[arch->stack_pointer],
                                         batch_bytes(batch, sample->stack), sample->stack.size}};
    struct allocation found =
        allocations->sampler->read(allocations->sampler, &sample->registers, &walk);
    double bytes = allocations_weigh(allocations, &thread->allocations, event->time, found.size);
    if (!is_wanted)
        return;
    put_class(stage, stack.frames, found.own_frames, found.class ?: UNKNOWN_CLASS);
    send(stage, thread, event->time, &stack, STREAM_KIND_ALLOC, bytes);
    if (found.size)
        send(stage, thread, event->time, &stack, STREAM_KIND_OBJECTS, bytes / found.size);
}

static void take_lock(struct unwind_stage *stage, struct tracked_thread *thread,
                      const struct batch *batch, const struct event *event)
{
    struct kept_stack stack = sample_walk(stage, thread, batch, event);
    bool is_waiter = event->type == EVENT_WAITER, is_unheld = event->sample.origin == STACK_UNHELD;
    if (stack.frames->len == 0) {
        struct unwind_frame remark = stand_in(stage, is_unheld ? CODE_STUB : CODE_UNKNOWN,
                                              is_unheld   ? "[no single holder]"
                                              : is_waiter ? "[wait too short to catch]"
                                                          : "[holder not caught]");
        g_array_append_val(stack.frames, remark);
        stack.is_whole = true;
    }
    put_class(stage, stack.frames, 0, batch_bytes(batch, event->text));
    send(stage, thread, event->time, &stack, is_waiter ? STREAM_KIND_LOCK : STREAM_KIND_HOLDER,
         (double)event->sample.weight * MICROSECOND);
}

void stream_samples_take(struct unwind_stage *stage, const struct batch *batch,
                         const struct event *event)
{
    /* A look may reach us after the end of a thread that it found. */
    if (event->type != EVENT_HIT && !process_table_find_thread(&stage->processes, event->tid))
        return;
    if (g_hash_table_size(stage->classes) >= MOST_CLASSES)
        g_hash_table_remove_all(stage->classes);
    struct tracked_thread *thread = process_table_thread_at(&stage->processes, event);
    bool is_wanted = region_filter_overlap(stage->regions, event->time - 1, event->time);
    if (event->type == EVENT_HIT)
        take_hit(stage, thread, batch, event, is_wanted);
    else if (is_wanted)
        take_lock(stage, thread, batch, event);
}
