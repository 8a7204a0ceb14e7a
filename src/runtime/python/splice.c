#include "runtime/python/splice.h"

#include "base/containers/each.h"

static bool is_within(struct extent extent, uint64_t address)
{
    return address >= extent.start && address < extent.end;
}

bool python_is_interpreter(const struct python_splicer *splicer, const struct unwind_frame *frame)
{
    return frame->image == &splicer->file->image &&
           (is_within(splicer->layout->interpreter, frame->address) ||
            is_within(splicer->layout->cold_interpreter, frame->address));
}

static const struct unwind_frame *frame_at(const GArray *frames, size_t index)
{
    return &g_array_index(frames, struct unwind_frame, index);
}

/*
 * Before 3.11 each Python frame has a native one. The innermost of those may not have begun its
 * Python frame yet, or may have ended it, and then calls nothing.
 */
static bool place_in_order(const struct python_splicer *splicer, const GArray *frames, size_t count,
                           size_t *places)
{
    size_t left = count;
    for (size_t i = frames->len; i-- > 0;) {
        if (!python_is_interpreter(splicer, frame_at(frames, i)))
            continue;
        if (left == 0)
            return i <= 1;
        places[--left] = i;
    }
    return left == 0;
}

/* Those that lie beyond a truncated stack follow its last frame. */
static bool place_by_anchors(const struct python_splicer *splicer, const GArray *frames,
                             const GArray *script, size_t *places)
{
    size_t place = 0;
    FOR_EACH_IN (script, struct script_frame, frame) {
        while (place + 1 < frames->len && frame_at(frames, place + 1)->sp <= frame->anchor)
            place++;
        const struct unwind_frame *native = frame_at(frames, place);
        if (frame->anchor < native->sp ||
            (place + 1 < frames->len && native->image != &splicer->file->image))
            return false;
        *places++ = place;
    }
    return true;
}

/* NULL if it has been forgotten. */
static struct code *function_of(const struct python_splicer *splicer, uint32_t number)
{
    struct runtime_process *process = splicer->process;
    struct code *code = python_functions_get(splicer->reader->functions, number);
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

/* Under -X perf each function has one of these as well. */
static bool is_trampoline(const struct unwind_frame *frame)
{
    const struct code *code = code_of(frame->image);
    return code && g_strcmp0(code->module, PYTHON_MODULE) == 0;
}

void python_splice(const struct python_splicer *splicer, GArray *frames, const GArray *script)
{
    g_autofree size_t *places = g_new(size_t, script->len);
    if (frames->len == 0 ||
        !(splicer->layout->minor > 10 ? place_by_anchors(splicer, frames, script, places)
                                      : place_in_order(splicer, frames, script->len, places)))
        return;
    g_autoptr(GArray) all =
        g_array_sized_new(false, false, sizeof(struct unwind_frame), frames->len + script->len);
    for (size_t i = 0, next = 0; i < frames->len; i++) {
        const struct unwind_frame *native = frame_at(frames, i);
        if (!is_trampoline(native))
            g_array_append_vals(all, native, 1);
        for (; next < script->len && places[next] == i; next++) {
            struct script_frame frame = g_array_index(script, struct script_frame, next);
            if (frame.function == PYTHON_HIDDEN)
                continue;
            struct code *code = function_of(splicer, frame.function);
            if (!code)
                return;
            uint64_t position = frame.position < code->size ? frame.position : 0;
            g_array_append_vals(
                all, &(struct unwind_frame){&code->image, position, native->pc, .sp = native->sp},
                1);
        }
    }
    g_array_append_vals(g_array_set_size(frames, 0), all->data, all->len);
}
