#include "runtime/python/threads.h"

#include "runtime/python/objects.h"
#include "runtime/script/objects.h"
#include "target/status.h"

enum {
    STATE_SIZE = 256, /* has the fields that we read */
    MOST_STATES = 1 << 14,
    PTHREAD_SEARCH = 1024, /* of the C library's struct, which holds the kernel's id */
};

struct state {
    uint64_t next, id, frame;
};

static struct state read_state(const struct interpreter *python, uint64_t address)
{
    const struct python_offsets *offsets = &python_layout_of(python)->offsets;
    uint8_t bytes[STATE_SIZE];
    struct cursor copy = cursor_over(
        bytes, address ? target_read_some(&python->target, address, bytes, sizeof bytes) : 0);
    return (struct state){object_word(copy, offsets->next_thread),
                          object_word(copy, offsets->thread_id),
                          object_word(copy, offsets->thread_frame)};
}

/* Before 3.11 a state has only its pthread_t. */
static bool is_thread(const struct interpreter *python, uint64_t id, pid_t own_tid)
{
    if (python->layout->minor > 10)
        return id == (uint64_t)own_tid;
    pid_t numbers[PTHREAD_SEARCH / sizeof(pid_t)];
    size_t count = target_read_some(&python->target, id, numbers, sizeof numbers) / sizeof *numbers;
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == own_tid)
            return true;
    return false;
}

/* In 3.11 and 3.12 a state without frames points at a _PyCFrame within itself. */
static bool has_frames(uint64_t address, struct state state)
{
    const uint64_t largest_state = 1024;
    return state.frame && state.frame - address > largest_state;
}

/* A thread has one for each interpreter that it has entered, the newest first. */
static struct interpreter_thread search(const struct interpreter *python, pid_t tid)
{
    const struct target *target = &python->target;
    const struct python_offsets *offsets = &python_layout_of(python)->offsets;
    pid_t own_tid = target->own_pid == target->pid ? tid : (pid_t)status_read_number(tid, "NSpid");
    uint64_t slot = python->bias + python_layout_of(python)->runtime + offsets->first_interpreter,
             interpreter, address;
    for (int left = MOST_STATES;
         left-- > 0 && target_read(target, slot, &interpreter, sizeof interpreter) &&
         target_read(target, interpreter + offsets->first_thread, &address, sizeof address);
         slot = interpreter + offsets->next_interpreter) {
        for (struct state state; address && left-- > 0; address = state.next) {
            state = read_state(python, address);
            if (has_frames(address, state) && is_thread(python, state.id, own_tid))
                return (struct interpreter_thread){address, .id = state.id};
        }
    }
    return (struct interpreter_thread){0};
}

/* States come and go, as when a C library's thread calls back, so one is checked at each use. */
uint64_t python_threads_frame(struct interpreter *python, pid_t tid)
{
    struct interpreter_thread known = interpreter_recall(python, tid);
    struct state state = read_state(python, known.address);
    if (state.id == known.id && has_frames(known.address, state))
        return state.frame;
    known = search(python, tid);
    interpreter_remember(python, tid, known);
    return read_state(python, known.address).frame;
}

void python_threads_note_outermost(struct interpreter *python, pid_t tid, uint64_t frame)
{
    struct interpreter_thread known = interpreter_recall(python, tid);
    if (known.outermost_frame != frame) {
        known.outermost_frame = frame;
        interpreter_remember(python, tid, known);
    }
}

/* A thread of the `threading` module starts in a method of its Thread. */
char *python_threads_name(void *state, pid_t tid)
{
    struct interpreter *python = state;
    const struct target *target = &python->target;
    const struct python_layout *layout = python_layout_of(python);
    struct interpreter_thread known = interpreter_recall(python, tid);
    if (!known.outermost_frame || layout->is_free_threaded || tid == target->pid)
        return NULL;
    uint64_t code = object_read_word(target, known.outermost_frame + layout->offsets.frame_code);
    g_autofree char *function = python_read_string(
        python, object_read_word(target, python_untag(code) + layout->offsets.code_name));
    if (!function || !g_str_has_suffix(function, "_bootstrap"))
        return NULL;
    uint64_t self = object_read_word(target, known.outermost_frame + layout->fixed.frame_locals);
    g_autofree char *name =
        python_read_string(python, python_read_attribute(python, python_untag(self), "_name"));
    /* Once it has ended, all of that may be another thread's. */
    struct state now = read_state(python, known.address);
    return name && *name && now.id == known.id && has_frames(known.address, now)
               ? g_steal_pointer(&name)
               : NULL;
}
