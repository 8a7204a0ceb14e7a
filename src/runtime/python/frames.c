#include "runtime/python/frames.h"

#include "base/binary/cursor.h"
#include "base/containers/each.h"
#include "base/containers/id_table.h"
#include "runtime/python/threads.h"

enum {
    PAGE = 4096,
    FRAME_SIZE = 112, /* has the fields that we read */
    MOST_FRAMES = 1 << 16,
    FIRST_INTERPRETERS_OWNER = 3, /* of the frame that each call of the interpreter starts with */
    TAG_BITS = 3,                 /* of a reference, since 3.14 */
};

/* Of a _PyCFrame: each call of the interpreter has one on the native stack. */
enum {
    CFRAME_FRAME_3_11 = 8,
    CFRAME_CALLER_3_11 = 16,
    CFRAME_FRAME_3_12 = 0,
};

struct walk {
    const struct python *python;
    const struct script_stack *stack;
    GArray *frames;
    size_t anchored; /* how many of them */
    GArray *objects; /* the code objects, each once; a frame's `function` is at first an index */
    struct id_table indexes;

    /* Most frames lie just above their callers, so we read from the start of a page. */
    uint64_t window_start;
    size_t window_size;
    uint8_t window[PAGE + FRAME_SIZE];
};

static void walk_clear(struct walk *walk)
{
    g_array_unref(walk->objects);
    id_table_clear(&walk->indexes);
}

static struct cursor read_frame(struct walk *walk, uint64_t address)
{
    const struct script_stack *stack = walk->stack;
    if (address - stack->start < stack->size)
        return cursor_over(stack->bytes + (address - stack->start),
                           stack->size - (address - stack->start));
    uint64_t offset = address - walk->window_start;
    if (offset >= walk->window_size || walk->window_size - offset < FRAME_SIZE) {
        offset = walk->python->layout.minor > 10 ? address % PAGE : 0;
        walk->window_start = address - offset;
        walk->window_size = target_read_some(&walk->python->target, walk->window_start,
                                             walk->window, offset + FRAME_SIZE);
    }
    return cursor_over(walk->window + offset, walk->window_size - MIN(offset, walk->window_size));
}

static uint64_t field(struct cursor frame, int32_t offset, size_t size)
{
    cursor_bytes(&frame, offset);
    return cursor_unsigned(&frame, size);
}

static uint64_t word(struct cursor frame, int32_t offset)
{
    return field(frame, offset, sizeof(uint64_t));
}

/* In bytes. Before its first instruction a frame has one that is too high to be valid. */
static uint32_t position_of(const struct python_layout *layout, struct cursor frame, uint64_t code)
{
    const struct python_offsets *offsets = &layout->offsets;
    if (layout->minor > 10)
        return MIN(word(frame, offsets->frame_position) - code - offsets->code_bytecode,
                   UINT32_MAX);
    return field(frame, offsets->frame_position, sizeof(uint32_t)) * (layout->minor == 10 ? 2 : 1);
}

static void add_frame(struct walk *walk, struct cursor frame)
{
    const struct python_layout *layout = &walk->python->layout;
    uint64_t code = word(frame, layout->offsets.frame_code) & ~(uint64_t)TAG_BITS;
    uint32_t *index = id_table_slot(&walk->indexes, code, 0);
    if (!*index)
        *index = g_array_append_val(walk->objects, code)->len;
    g_array_append_vals(walk->frames,
                        &(struct script_frame){0, *index - 1, position_of(layout, frame, code)}, 1);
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
    const struct python_layout *layout = &walk->python->layout;
    unsigned minor = layout->minor;
    uint64_t cframe = innermost, address = innermost;
    if (minor == 11 || minor == 12)
        address =
            word(read_frame(walk, cframe), minor == 11 ? CFRAME_FRAME_3_11 : CFRAME_FRAME_3_12);
    for (size_t left = MOST_FRAMES; address && left > 0; left--) {
        struct cursor frame = read_frame(walk, address);
        uint8_t owner = minor > 10 ? field(frame, layout->offsets.frame_owner, 1) : 0;
        if (cursor_left(&frame) <=
            (size_t)MAX(layout->offsets.frame_owner, layout->offsets.frame_position))
            return false;
        if (minor > 11 && owner >= FIRST_INTERPRETERS_OWNER)
            set_anchor(walk, address);
        else
            add_frame(walk, frame);
        address = word(frame, layout->offsets.frame_caller);
        if (minor == 11 && owner) {
            set_anchor(walk, cframe);
            cframe = word(read_frame(walk, cframe), CFRAME_CALLER_3_11);
            if (address && word(read_frame(walk, cframe), CFRAME_FRAME_3_11) != address)
                return false;
        }
    }
    return !address && (minor < 11 || walk->anchored == walk->frames->len);
}

static bool name_frames(const struct walk *walk, struct python_functions *functions)
{
    g_autofree uint32_t *numbers = g_new(uint32_t, walk->objects->len);
    python_functions_identify(functions, (const uint64_t *)walk->objects->data, walk->objects->len,
                              numbers);
    FOR_EACH_IN (walk->frames, struct script_frame, frame) {
        frame->function = numbers[frame->function];
        if (frame->function == PYTHON_NO_CODE)
            return false;
    }
    return true;
}

static bool read_frames(struct script_reader *base, const struct script_stack *stack,
                        GArray *frames)
{
    struct python_reader *reader = (struct python_reader *)base;
    reader->attempts++;
    uint64_t innermost = python_threads_frame(reader->threads, stack->tid);
    if (!innermost)
        return false;
    AUTO_CLEAR(walk) walk = {&reader->python, stack, frames,
                             .objects = g_array_new(false, false, sizeof(uint64_t))};
    bool is_sound = follow_frames(&walk, innermost) && name_frames(&walk, reader->functions);
    reader->successes += is_sound && frames->len > 0;
    return is_sound;
}

static void clear_reader(void *pointer)
{
    struct python_reader *reader = pointer;
    python_threads_destroy(reader->threads);
    python_functions_destroy(reader->functions);
}

struct python_reader *python_reader_create(const struct python *python)
{
    struct python_reader *reader = g_atomic_rc_box_new0(struct python_reader);
    reader->base = (struct script_reader){read_frames, clear_reader};
    reader->python = *python;
    reader->threads = python_threads_create(&reader->python);
    reader->functions = python_functions_create(&reader->python);
    return reader;
}
