#include "runtime/script/splice.h"

#include "runtime/script/excerpts.h"

#define NOWHERE SIZE_MAX

struct splicing {
    struct interpreter *interpreter;
    const struct unwind_frame *native;
    size_t native_count;
    const struct script_frame *script;
    size_t script_count;
    size_t *places; /* for each frame of the script, the index of the native one that runs it */
};

/*
 * Pairs the calls of the entry with the script's first frames, from the root on. The innermost of
 * either may be alone: a frame is built before or after its call of the entry.
 */
static bool place_in_order(const struct splicing *splicing)
{
    size_t left = splicing->script_count, spare = 0;
    for (size_t i = splicing->native_count; i-- > 0;) {
        if (!interpreter_is_entry(splicing->interpreter, &splicing->native[i]))
            continue;
        spare += left == 0;
        for (bool is_same_call = left > 0; is_same_call;) {
            splicing->places[--left] = i;
            is_same_call = left > 0 && !splicing->script[left - 1].is_first;
        }
    }
    if (left == 1)
        splicing->places[0] = NOWHERE;
    return left + spare <= 1;
}

/* Those that lie beyond a truncated stack follow its last frame. */
static bool place_by_anchors(const struct splicing *splicing)
{
    for (size_t i = 0, place = 0; i < splicing->script_count; i++) {
        uint64_t anchor = splicing->script[i].anchor;
        while (place + 1 < splicing->native_count && splicing->native[place + 1].sp <= anchor)
            place++;
        const struct unwind_frame *native = &splicing->native[place];
        if (anchor < native->sp || (place + 1 < splicing->native_count &&
                                    native->image != &splicing->interpreter->file->image))
            return false;
        splicing->places[i] = place;
    }
    return true;
}

/* NULL if it has been forgotten. */
static struct code *function_of(const struct interpreter *interpreter, uint32_t number)
{
    struct runtime_process *process = interpreter->process;
    struct code *code = script_functions_get(interpreter->functions, number);
    if (!code)
        return NULL;
    g_ptr_array_add(process->space.displaced, code);
    if (!code->last_sampled) {
        code->load_time = process->time;
        runtime_announce(process, code);
    }
    code->last_sampled = process->time;
    return code;
}

static bool is_unknown(const struct unwind_frame *frame)
{
    const struct code *code = code_of(frame->image);
    return code && code->kind == CODE_UNKNOWN;
}

/* Unknown code is the JIT's if the entry, or one of the entry's nearest helpers, has called it. */
static bool is_jit(const struct splicing *splicing, size_t index)
{
    const struct interpreter *interpreter = splicing->interpreter;
    const struct unwind_frame *frame = &splicing->native[index],
                              *end = splicing->native + splicing->native_count;
    if (!is_unknown(frame) || interpreter->jit_memory.end)
        return is_unknown(frame) && interpreter_is_entry(interpreter, frame);
    while (frame < end && is_unknown(frame))
        frame++;
    for (unsigned left = interpreter->language->jit_distance;
         left > 0 && frame < end && frame->image == &interpreter->file->image; left--)
        if (interpreter_is_entry(interpreter, frame++))
            return true;
    return false;
}

/* Under CPython's -X perf each function has one of these as well. */
static bool is_trampoline(const struct splicing *splicing, const struct unwind_frame *frame)
{
    const struct code *code = code_of(frame->image);
    return code && g_strcmp0(code->module, splicing->interpreter->language->module) == 0;
}

/* A leaf in the JIT's code is the innermost function, which then needs no other frame. */
static bool name_leaf(const struct splicing *splicing, size_t innermost, struct unwind_frame *leaf)
{
    struct interpreter *interpreter = splicing->interpreter;
    if (innermost == splicing->script_count || !is_jit(splicing, 0))
        return false;
    uint32_t number = splicing->script[innermost].function;
    const struct code *function = function_of(interpreter, number);
    return function && script_excerpts_name(interpreter->excerpts, &interpreter->process->space,
                                            leaf, function, number);
}

static bool weave(const struct splicing *splicing, GArray *all)
{
    size_t next = splicing->places[0] == NOWHERE;
    struct unwind_frame leaf = splicing->native[0];
    bool is_leaf_named = name_leaf(splicing, next, &leaf), was_guessed = false;
    size_t replaced = is_leaf_named ? next : NOWHERE;
    for (size_t i = 0; i < splicing->native_count; i++) {
        const struct unwind_frame *native = &splicing->native[i];
        bool is_dropped = i > 0 && (is_jit(splicing, i) || is_trampoline(splicing, native));
        was_guessed |= is_dropped && native->guessed;
        if (!is_dropped && (i > 0 || !is_leaf_named))
            g_array_append_vals(all, native, 1);
        for (; next < splicing->script_count && splicing->places[next] == i; next++) {
            struct script_frame frame = splicing->script[next];
            if (next == replaced) {
                /* The frames that called it are the interpreter's own, and would look like callees.
                 */
                g_array_append_vals(g_array_set_size(all, 0), &leaf, 1);
            } else if (frame.function != SCRIPT_HIDDEN) {
                struct code *code = function_of(splicing->interpreter, frame.function);
                if (!code)
                    return false;
                struct unwind_frame shown = {&code->image,
                                             frame.position < code->size ? frame.position : 0,
                                             native->pc, native->sp, was_guessed};
                g_array_append_val(all, shown);
                was_guessed = false;
            }
        }
    }
    return true;
}

void interpreter_splice(void *state, GArray *frames, struct cursor script)
{
    struct cursor bytes = script_reader_open(state, script);
    cursor_u64(&bytes); /* see read_script() */
    size_t count = cursor_left(&bytes) / sizeof(struct script_frame);
    g_autofree size_t *places = g_new(size_t, count);
    struct splicing splicing = {state,       (const struct unwind_frame *)frames->data,
                                frames->len, (const struct script_frame *)bytes.next,
                                count,       places};
    g_autoptr(GArray) all =
        g_array_sized_new(false, false, sizeof(struct unwind_frame), frames->len + count);
    if (frames->len > 0 && count > 0 &&
        (splicing.script->anchor ? place_by_anchors(&splicing) : place_in_order(&splicing)) &&
        weave(&splicing, all))
        g_array_append_vals(g_array_set_size(frames, 0), all->data, all->len);
}
