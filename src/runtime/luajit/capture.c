#include "runtime/luajit/capture.h"

#include "runtime/script/objects.h"

enum {
    THREAD_SLOT = 16, /* in the interpreter's frame */
    FRAME_ALIGNMENT = 16,
    FRAME_FLAGS = 3,
    POINTER_BITS = 47,
    LOWEST_ADDRESS = 1 << 16,
    MOST_CANDIDATES = 256,
    MOST_SLOTS = 1 << 16,
    NEAR_RUNNING_THREAD = 360, /* in the global state; the base of the running trace follows it */
};

struct capture {
    struct script_reader reader;
    struct target target;
    const struct luajit_frames *frames;
    struct luajit_extent interpreter;
};

static uint64_t stack_field(const struct script_stack *stack, uint64_t address, size_t size)
{
    struct cursor cursor = cursor_over(stack->bytes, stack->size);
    cursor_bytes(&cursor, address - stack->start);
    return cursor_unsigned(&cursor, size);
}

static uint64_t previous_frame(const struct capture *capture, const struct script_stack *stack,
                               uint64_t frame)
{
    return stack_field(stack, frame + capture->frames->previous_slot, sizeof frame) & ~FRAME_FLAGS;
}

/* What would be the lua_State in each part of the native stack that looks like an entry's frame. */
static void list_candidates(const struct capture *capture, const struct script_stack *stack,
                            struct object_set *candidates)
{
    uint64_t end = stack->start + stack->size;
    for (uint64_t frame = stack->start + stack->start % FRAME_ALIGNMENT;
         frame < end && object_set_count(candidates) < MOST_CANDIDATES; frame += FRAME_ALIGNMENT) {
        uint64_t thread = stack_field(stack, frame + THREAD_SLOT, sizeof thread),
                 previous = previous_frame(capture, stack, frame);
        if (thread >= LOWEST_ADDRESS && !(thread >> POINTER_BITS) && thread % sizeof thread == 0 &&
            thread - stack->start >= stack->size &&
            (!previous || (previous > frame && previous < end)))
            object_set_add(candidates, thread);
    }
}

/* The interpreter keeps it in a register, and stores it only before it calls out. */
static uint64_t running_base(const struct capture *capture, const struct script_stack *stack,
                             uint64_t address, const struct luajit_whole_thread *thread)
{
    uint64_t words[6] = {0}, base = thread->base;
    target_read(&capture->target, thread->start.global + NEAR_RUNNING_THREAD, words, sizeof words);
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(words); i++)
        if (words[i] == address && words[i + 1] > thread->stack && words[i + 1] < thread->stack_end)
            return words[i + 1];
    if (stack->registers->pc - capture->interpreter.start < capture->interpreter.size)
        registers_get(stack->registers, capture->frames->base_register, &base);
    return base > thread->stack && base < thread->stack_end ? base : thread->base;
}

uint64_t luajit_slot_bytecode(const struct target *target, uint64_t slot)
{
    struct luajit_closure closure;
    return ~slot >> POINTER_BITS == LUAJIT_CLOSURE &&
                   target_read(target, slot & (((uint64_t)1 << POINTER_BITS) - 1), &closure,
                               sizeof closure) &&
                   closure.type == LUAJIT_CLOSURE && !closure.builtin
               ? closure.bytecode
               : 0;
}

static bool copy_stack(const struct capture *capture, const struct script_stack *stack,
                       const struct luajit_whole_thread *thread, GByteArray *script)
{
    struct luajit_stack head = {.slot_count = (thread->base - thread->stack) / sizeof(uint64_t)};
    if (head.slot_count < 2 || head.slot_count > MOST_SLOTS)
        return false;
    size_t start = script->len, size = head.slot_count * sizeof(uint64_t);
    g_byte_array_set_size(script, start + sizeof head);
    for (uint64_t frame = thread->native_frame & ~FRAME_FLAGS, last = 0; frame > last;
         last = frame, frame = previous_frame(capture, stack, frame), head.entry_count++) {
        /* A protected call of a C function keeps the stack's height there, negated. */
        int64_t results =
            (int32_t)stack_field(stack, frame + capture->frames->results_slot, sizeof(int32_t));
        struct luajit_entry entry = {frame, results < 0 ? -results / sizeof(uint64_t) : 0};
        g_byte_array_append(script, (const uint8_t *)&entry, sizeof entry);
    }
    g_byte_array_set_size(script, script->len + size);
    uint64_t *slots = (uint64_t *)(script->data + script->len - size);
    if (!target_read(&capture->target, thread->stack, slots, size))
        return false;
    head.running = luajit_slot_bytecode(&capture->target, slots[head.slot_count - 2]);
    memcpy(script->data + start, &head, sizeof head);
    return true;
}

static bool read_stacks(struct script_reader *reader, const struct script_stack *stack,
                        GByteArray *script)
{
    const struct capture *capture = (struct capture *)reader;
    AUTO_CLEAR(object_set) candidates = {0};
    struct luajit_whole_thread thread;
    list_candidates(capture, stack, &candidates);
    object_set_read(&candidates, &capture->target, sizeof thread);
    bool has_any = false;
    for (size_t i = 0; i < object_set_count(&candidates); i++) {
        uint64_t address = object_set_address(&candidates, i);
        memcpy(&thread, object_set_copy(&candidates, i).next, sizeof thread);
        uint64_t frame = thread.native_frame & ~FRAME_FLAGS;
        if (thread.start.type != LUAJIT_THREAD ||
            stack_field(stack, frame + THREAD_SLOT, sizeof address) != address)
            continue;
        thread.base = running_base(capture, stack, address, &thread);
        if (!copy_stack(capture, stack, &thread, script))
            return false;
        has_any = true;
    }
    return has_any;
}

struct script_reader *luajit_capture_create(const struct target *target,
                                            const struct luajit_frames *frames,
                                            struct luajit_extent interpreter)
{
    struct capture *capture = g_atomic_rc_box_new(struct capture);
    *capture = (struct capture){{.read = read_stacks}, *target, frames, interpreter};
    return &capture->reader;
}
