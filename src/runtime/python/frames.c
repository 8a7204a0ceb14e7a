#include "runtime/python/frames.h"

#include "base/containers/each.h"
#include "runtime/python/functions.h"
#include "runtime/python/objects.h"
#include "runtime/python/threads.h"

enum {
    MOST_FRAMES = 1 << 16,
    FIRST_INTERPRETERS_OWNER = 3, /* of the frame that each call of the interpreter starts with */
};

/* Of a _PyCFrame: each call of the interpreter has one on the native stack. */
enum {
    CFRAME_FRAME_3_11 = 8,
    CFRAME_CALLER_3_11 = 16,
    CFRAME_FRAME_3_12 = 0,
};

struct walk {
    const struct interpreter *python;
    const struct script_stack *stack;
    GArray *frames;
    size_t anchored;           /* how many of them */
    struct object_set objects; /* a frame's `function` is at first an index into these */
    uint64_t outermost;
    struct frame_window window;
};

static void walk_clear(struct walk *walk)
{
    object_set_clear(&walk->objects);
}

static struct cursor read_frame(struct walk *walk, uint64_t address)
{
    const struct script_stack *stack = walk->stack;
    if (address - stack->start < stack->size)
        return cursor_over(stack->bytes + (address - stack->start),
                           stack->size - (address - stack->start));
    return frame_window_read(&walk->window, &walk->python->target, address);
}

/* In bytes. Before its first instruction a frame has one that is too high to be valid. */
static uint64_t position_of(const struct python_layout *layout, struct cursor frame, uint64_t code)
{
    const struct python_offsets *offsets = &layout->offsets;
    if (layout->base.minor > 10)
        return object_word(frame, offsets->frame_position) - code - offsets->code_bytecode;
    return object_field(frame, offsets->frame_position, sizeof(uint32_t)) *
           (layout->base.minor == 10 ? 2 : 1);
}

static void add_frame(struct walk *walk, uint64_t address, struct cursor frame)
{
    const struct python_layout *layout = python_layout_of(walk->python);
    uint64_t code = python_untag(object_word(frame, layout->offsets.frame_code));
    struct script_frame added = {
        .function = object_set_add(&walk->objects, code),
        .position = MIN(position_of(layout, frame, code), SCRIPT_NO_POSITION),
        .is_first = true, /* before 3.11 each has a native frame */
    };
    g_array_append_val(walk->frames, added);
    walk->outermost = address;
}

/* The frames since the last anchor run in the native frame that holds this one. */
static void set_anchor(struct walk *walk, uint64_t anchor)
{
    for (; walk->anchored < walk->frames->len; walk->anchored++)
        g_array_index(walk->frames, struct script_frame, walk->anchored).anchor = anchor;
}

/* In 3.11 the owner's place has a flag: this was the first frame of its call of the interpreter. */
static bool follow_frames(struct walk *walk, uint64_t innermost)
{
    const struct python_layout *layout = python_layout_of(walk->python);
    unsigned minor = layout->base.minor;
    uint64_t cframe = innermost, address = innermost;
    if (minor == 11 || minor == 12)
        address = object_word(read_frame(walk, cframe),
                              minor == 11 ? CFRAME_FRAME_3_11 : CFRAME_FRAME_3_12);
    for (size_t left = MOST_FRAMES; address && left > 0; left--) {
        struct cursor frame = read_frame(walk, address);
        uint8_t owner = minor > 10 ? object_field(frame, layout->offsets.frame_owner, 1) : 0;
        if (cursor_left(&frame) <=
            (size_t)MAX(layout->offsets.frame_owner, layout->offsets.frame_position))
            return false;
        if (minor > 11 && owner >= FIRST_INTERPRETERS_OWNER)
            set_anchor(walk, address);
        else
            add_frame(walk, address, frame);
        address = object_word(frame, layout->offsets.frame_caller);
        if (minor == 11 && owner) {
            set_anchor(walk, cframe);
            cframe = object_word(read_frame(walk, cframe), CFRAME_CALLER_3_11);
            if (address && object_word(read_frame(walk, cframe), CFRAME_FRAME_3_11) != address)
                return false;
        }
    }
    return !address && (minor < 11 || walk->anchored == walk->frames->len);
}

bool python_frames_read(struct interpreter *python, const struct script_stack *stack,
                        GArray *frames)
{
    uint64_t innermost = python_threads_frame(python, stack->tid);
    AUTO_CLEAR(walk) walk = {python, stack, .frames = frames};
    if (!innermost || !follow_frames(&walk, innermost))
        return false;
    g_autofree uint32_t *numbers = g_new(uint32_t, object_set_count(&walk.objects));
    python_functions_identify(python, &walk.objects, numbers);
    FOR_EACH_IN (frames, struct script_frame, frame) {
        frame->function = numbers[frame->function];
        if (frame->function == SCRIPT_NO_FUNCTION)
            return false;
    }
    python_threads_note_outermost(python, stack->tid, walk.outermost);
    return true;
}
