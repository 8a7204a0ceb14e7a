#include "runtime/ruby/frames.h"

#include "base/binary/bytes.h"
#include "base/containers/each.h"
#include "runtime/ruby/functions.h"
#include "runtime/ruby/yjit.h"

enum {
    SEARCHED_WORDS = 4096,
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 48,

    IS_FIRST = 0x20, /* of a frame's flags */
    IS_NATIVE = 0x80,
    KIND_MASK = 0x7fff0001,
    KIND_DUMMY = 0x79990001,

    ISEQ_MASK = 0xf01f, /* of an object's flags */
    ISEQ_TYPE = 0x701a,
};

static uint64_t end_of_frames(struct cursor context)
{
    return object_word(context, RUBY_CONTEXT_STACK) +
           object_word(context, RUBY_CONTEXT_STACK_WORDS) * sizeof(uint64_t);
}

/* The running fiber's context is the one whose innermost handler lies on this native stack. */
static bool is_running(const struct interpreter *ruby, struct cursor context,
                       const struct script_stack *stack)
{
    uint64_t frame = object_word(context, RUBY_CONTEXT_FRAME), end = end_of_frames(context);
    return object_word(context, RUBY_CONTEXT_TAG) - stack->start < stack->size &&
           object_word(context, RUBY_CONTEXT_STACK_WORDS) <= UINT32_MAX &&
           frame > object_word(context, RUBY_CONTEXT_STACK) && frame < end &&
           (end - frame) % ruby_layout_of(ruby)->frame_size == 0;
}

/* Ruby keeps it in thread-local storage, but its C functions all take it as an argument. */
static uint64_t search_context(const struct interpreter *ruby, const struct script_stack *stack)
{
    AUTO_CLEAR(object_set) candidates = {0};
    struct cursor words =
        cursor_over(stack->bytes, MIN(stack->size, SEARCHED_WORDS * sizeof(uint64_t)));
    while (cursor_left(&words)) {
        uint64_t word = cursor_u64(&words);
        if (word % sizeof word == 0 && word >= LOWEST_ADDRESS && !(word >> ADDRESS_BITS) &&
            word - stack->start >= stack->size)
            object_set_add(&candidates, word);
    }
    object_set_read(&candidates, &ruby->target, RUBY_CONTEXT_SIZE);
    for (size_t i = 0; i < object_set_count(&candidates); i++)
        if (is_running(ruby, object_set_copy(&candidates, i), stack))
            return object_set_address(&candidates, i);
    return 0;
}

static GBytes *read_context(struct interpreter *ruby, const struct script_stack *stack)
{
    uint64_t address = interpreter_recall(ruby, stack->tid).address;
    g_autoptr(GBytes) context = object_read_bytes(&ruby->target, address, RUBY_CONTEXT_SIZE);
    if (context && is_running(ruby, cursor_of(context), stack))
        return g_steal_pointer(&context);
    address = search_context(ruby, stack);
    interpreter_remember(ruby, stack->tid, (struct interpreter_thread){.address = address});
    return object_read_bytes(&ruby->target, address, RUBY_CONTEXT_SIZE);
}

/* Each frame's `anchor` is for now its pc, and its `function` an index into `sequences`. */
static void list_frames(const struct interpreter *ruby, struct cursor all, GArray *frames,
                        struct object_set *sequences)
{
    size_t frame_size = ruby_layout_of(ruby)->frame_size;
    AUTO_CLEAR(object_set) environments = {0};
    for (struct cursor rest = all; cursor_left(&rest);)
        object_set_add(&environments,
                       object_word(cursor_slice(&rest, frame_size), RUBY_FRAME_ENVIRONMENT));
    object_set_read(&environments, &ruby->target, sizeof(uint64_t));
    while (cursor_left(&all)) {
        struct cursor frame = cursor_slice(&all, frame_size);
        size_t index = object_set_add(&environments, object_word(frame, RUBY_FRAME_ENVIRONMENT));
        uint64_t flags = object_word(object_set_copy(&environments, index), 0);
        if (flags & IS_NATIVE || (flags & KIND_MASK) == KIND_DUMMY)
            continue;
        struct script_frame added = {object_word(frame, RUBY_FRAME_PC),
                                     object_set_add(sequences, object_word(frame, RUBY_FRAME_ISEQ)),
                                     .is_first = flags & IS_FIRST};
        g_array_append_val(frames, added);
    }
}

bool ruby_frames_read(struct interpreter *ruby, const struct script_stack *stack, GArray *frames)
{
    g_autoptr(GBytes) context = read_context(ruby, stack);
    uint64_t innermost = object_word(cursor_of(context), RUBY_CONTEXT_FRAME);
    if (yjit_is_building(ruby, stack->registers, interpreter_recall(ruby, stack->tid).address,
                         innermost))
        innermost += ruby_layout_of(ruby)->frame_size;
    g_autoptr(GBytes) all =
        object_read_bytes(&ruby->target, innermost, end_of_frames(cursor_of(context)) - innermost);
    AUTO_CLEAR(object_set) sequences = {0};
    AUTO_CLEAR(object_set) bodies = {0};
    list_frames(ruby, cursor_of(all), frames, &sequences);
    object_set_read(&sequences, &ruby->target, RUBY_ISEQ_BODY + sizeof(uint64_t));
    FOR_EACH_IN (frames, struct script_frame, frame) {
        struct cursor sequence = object_set_copy(&sequences, frame->function);
        if ((object_word(sequence, 0) & ISEQ_MASK) != ISEQ_TYPE)
            return false;
        frame->function = object_set_add(&bodies, object_word(sequence, RUBY_ISEQ_BODY));
    }
    object_set_read(&bodies, &ruby->target, RUBY_BODY_SIZE);
    FOR_EACH_IN (frames, struct script_frame, frame) {
        struct cursor body = object_set_copy(&bodies, frame->function);
        /* The pc is past its instruction. YJIT leaves it unset until the frame makes a call. */
        uint64_t word = (frame->anchor - object_word(body, RUBY_BODY_BYTECODE)) / sizeof word - 1;
        frame->position = MIN(word, SCRIPT_NO_POSITION);
        frame->anchor = 0;
        frame->function =
            ruby_function_identify(ruby, object_set_address(&bodies, frame->function), body);
        if (frame->function == SCRIPT_NO_FUNCTION)
            return false;
    }
    return true;
}
