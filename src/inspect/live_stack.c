#include "inspect/live_stack.h"

#include "base/clock.h"
#include "base/error.h"
#include "target/stop/blocked.h"
#include "target/stop/stopper.h"
#include "unwind/frame_search.h"

#define PATIENCE SECOND

enum {
    FIRST_COPY = 64 << 10,
    LARGEST_COPY = 256 << 20,
    COPY_GROWTH = 8,
    ATTEMPTS_WITHOUT_STOP = 3,
};

struct reading {
    struct runtime_process *process;
    pid_t tid;
    GArray *frames;
    struct unwind_walk start; /* as it is before the first frame */
    struct stack_copy other;  /* what a signal handler has interrupted */
};

static void reading_clear(struct reading *reading)
{
    g_free((void *)reading->start.stack.bytes);
    g_free((void *)reading->other.bytes);
    reading->other = (struct stack_copy){0};
}

static void copy_stack(const struct target *target, struct stack_copy *copy, uint64_t start,
                       size_t size)
{
    uint8_t *bytes = g_realloc((void *)copy->bytes, size);
    *copy = (struct stack_copy){start, bytes, target_read_some(target, start, bytes, size)};
}

/* The thread must hold still: the code that exists now is then the code on its stack. */
static bool walk_from(struct reading *reading, const struct registers *registers)
{
    struct runtime_process *process = reading->process;
    runtime_process_poll(process);
    runtime_process_advance(process, clock_now());
    reading_clear(reading);
    struct unwind_walk *start = &reading->start;
    *start = runtime_process_walk(process);
    start->tid = reading->tid;
    start->registers = *registers;
    start->frames = reading->frames;
    start->captured = &reading->other;
    start->captured_count = 1;

    /* A handler may run on a stack of its own, so there are at most two. */
    struct stack_copy *copy = &start->stack;
    uint64_t bottom = registers->value[start->arch->stack_pointer];
    for (size_t size = FIRST_COPY;;) {
        copy_stack(&process->target, copy, bottom, size);
        g_array_set_size(reading->frames, 0);
        struct unwind_walk walk = *start;
        if (unwind_stack(&walk))
            return true;
        uint64_t reached = walk.registers.value[walk.arch->stack_pointer];
        bool is_elsewhere = reached - bottom > copy->size + (walk.ran_out ? FIRST_COPY : 0);
        if (is_elsewhere && copy == &start->stack) {
            copy = &reading->other;
            bottom = reached;
        } else if (copy->size == size && size < LARGEST_COPY &&
                   (walk.ran_out || copy == &reading->other)) {
            size *= COPY_GROWTH;
        } else {
            return false;
        }
    }
}

/* Returns whether the stack is now whole. */
static bool add_script(struct reading *reading, bool is_whole)
{
    struct script_reader *reader = runtime_process_script_reader(reading->process, reading->frames);
    const struct stack_copy *copy = &reading->start.stack;
    struct script_stack stack = {reading->tid, &reading->start.registers, copy->start, copy->bytes,
                                 copy->size};
    g_autoptr(GByteArray) script = g_byte_array_new();
    if (!reader || !script_reader_read(reader, &stack, script))
        return is_whole;
    struct unwind_walk walk = reading->start;
    walk.script = cursor_over(script->data, script->len);
    if (!is_whole) {
        g_array_set_size(reading->frames, 0);
        is_whole = unwind_stack(&walk);
    }
    runtime_process_splice(reading->process, reading->frames, walk.script);
    return is_whole;
}

static bool has_guess(const GArray *frames)
{
    for (size_t i = 0; i < frames->len; i++)
        if (g_array_index(frames, struct unwind_frame, i).guessed)
            return true;
    return false;
}

/* /proc gives two registers, which is enough unless a frame needs the frame pointer. */
static enum live_stack_result read_blocked(struct reading *reading, bool may_stop)
{
    pid_t pid = reading->process->target.pid;
    struct blocked_thread blocked;
    for (int i = 0; i < ATTEMPTS_WITHOUT_STOP && blocked_thread_read(pid, reading->tid, &blocked);
         i++) {
        struct registers registers = {.pc = blocked.pc};
        registers_set(&registers, arch_host()->stack_pointer, blocked.sp);
        bool is_whole = walk_from(reading, &registers);
        if ((!is_whole || has_guess(reading->frames)) && may_stop &&
            blocked_thread_can_be_stopped(pid, &blocked))
            break;
        is_whole = add_script(reading, is_whole || frame_search_unwind(&reading->start));
        if (blocked_thread_is_unchanged(pid, reading->tid, &blocked))
            return is_whole ? LIVE_STACK_WHOLE : LIVE_STACK_TRUNCATED;
    }
    g_array_set_size(reading->frames, 0);
    return LIVE_STACK_FAILED;
}

static enum live_stack_result read_stopped(struct reading *reading, GError **error)
{
    const struct arch *arch = arch_host();
    struct stopper thread = {reading->tid, .abi = arch->call_abi, .may_be_waiting = true};
    enum stopper_result result = stopper_interrupt(&thread, error);
    if (result == STOPPER_DONE)
        result = stopper_await(&thread, PATIENCE);
    if (result == STOPPER_LATE)
        error_set(error, "thread %d is busy in the kernel and did not stop; try again", thread.tid);
    if (result != STOPPER_DONE)
        return result == STOPPER_GONE ? LIVE_STACK_GONE : LIVE_STACK_FAILED;

    struct registers registers;
    arch->registers_from_ptrace(thread.words, &registers);
    bool is_whole = add_script(reading, walk_from(reading, &registers));
    stopper_release(&thread);
    return is_whole ? LIVE_STACK_WHOLE : LIVE_STACK_TRUNCATED;
}

enum live_stack_result live_stack_read(struct runtime_process *process, pid_t tid, GArray *frames,
                                       GError **error)
{
    AUTO_CLEAR(reading) reading = {process, tid, .frames = frames};
    enum live_stack_result result = read_blocked(&reading, true);
    if (result != LIVE_STACK_FAILED)
        return result;
    g_autoptr(GError) refusal = NULL;
    result = read_stopped(&reading, &refusal);
    if (result == LIVE_STACK_FAILED)
        result = read_blocked(&reading, false);
    if (result == LIVE_STACK_FAILED)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return result;
}
