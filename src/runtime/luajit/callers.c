/*
 * Below a frame's base lie its link and its function. After a call by Lua the link is the caller's
 * next bytecode, and the call itself says how far below the caller's base is. Any other link is
 * that distance in bytes, with a kind in its low bits.
 */
#include "runtime/luajit/callers.h"

#include "base/containers/each.h"
#include "runtime/luajit/trace_code.h"

enum link_kind {
    LINK_C = 1,
    LINK_METAMETHOD = 2, /* two more slots lie below: the caller's next bytecode, and a routine */
    LINK_PROTECTED_C = 5,
};

enum {
    LINK_KINDS = 8,
    LINK = 1, /* slots below the base */
    FUNCTION = 2,
    METAMETHOD_CALLER = 3,
    METAMETHOD_ROUTINE = 4,
    ROUTINE_CALLBACK = 1, /* the frame was entered from C, through the FFI */
};

struct coroutine {
    const struct luajit_stack *head;
    const struct luajit_entry *entries;
    const uint64_t *slots;
    uint64_t base; /* of the innermost frame that is still to be shown; 0 after a failure */
};

struct walk {
    const struct luajit_splicer *splicer;
    struct coroutine *coroutine;
    struct unwind_frame native;
    GArray *shown;
};

static uint64_t slot_below(const struct walk *walk, uint64_t distance)
{
    const struct coroutine *coroutine = walk->coroutine;
    uint64_t index = coroutine->base - distance;
    return index < coroutine->head->slot_count ? coroutine->slots[index] : 0;
}

/* NULL for a C function or a builtin. Only the innermost was read at the sample's moment. */
static struct code *function_at_base(const struct walk *walk)
{
    const struct luajit_stack *head = walk->coroutine->head;
    uint64_t bytecode =
        walk->coroutine->base == head->slot_count
            ? head->running
            : luajit_slot_bytecode(walk->splicer->target, slot_below(walk, FUNCTION));
    struct luajit_place place;
    return bytecode && luajit_functions_locate(walk->splicer->functions, bytecode, &place)
               ? place.function
               : NULL;
}

static void show(const struct walk *walk, struct code *function, uint32_t index)
{
    struct unwind_frame frame = {&function->image, index, walk->native.pc, .sp = walk->native.sp};
    g_array_append_val(walk->shown, frame);
}

static void leave_call(const struct walk *walk, const struct code *caller, uint64_t index)
{
    uint8_t function_slot = luajit_function_instruction(caller, index) >> 8;
    walk->coroutine->base -= function_slot + FUNCTION;
}

/* Shows the callers up to the frame that C has called, and leaves that. */
static bool follow_links(const struct walk *walk)
{
    struct coroutine *coroutine = walk->coroutine;
    for (uint64_t link; (link = slot_below(walk, LINK)) >= LINK_KINDS;) {
        bool is_call = link % LUAJIT_INSTRUCTION_SIZE == 0;
        enum link_kind kind = link % LINK_KINDS;
        bool is_entry =
            kind == LINK_C || kind == LINK_PROTECTED_C ||
            (kind == LINK_METAMETHOD && slot_below(walk, METAMETHOD_ROUTINE) == ROUTINE_CALLBACK);
        struct luajit_place caller = {0};
        if (is_call || (kind == LINK_METAMETHOD && !is_entry)) {
            uint64_t next = is_call ? link : slot_below(walk, METAMETHOD_CALLER);
            /* A C function's metamethod is a tail call, with no bytecode to return to. */
            if (luajit_functions_locate(walk->splicer->functions, next - LUAJIT_INSTRUCTION_SIZE,
                                        &caller))
                show(walk, caller.function, caller.index);
            else if (is_call)
                return false;
        }
        if (is_call)
            leave_call(walk, caller.function, caller.index);
        else
            coroutine->base -= link / LINK_KINDS;
        if (is_entry)
            return coroutine->base <= coroutine->head->slot_count;
    }
    return false;
}

static bool starts_in(const struct walk *walk, const struct luajit_trace *trace,
                      const struct code *function)
{
    struct luajit_place start;
    return luajit_functions_locate(walk->splicer->functions, trace->start_pc, &start) &&
           start.function == function;
}

/* Reconciles the frame at the base with what the registers have shown. */
static bool show_innermost(const struct walk *walk)
{
    struct code *native = code_of(walk->native.image), *function = function_at_base(walk);
    const struct luajit_trace *trace = luajit_trace_of(native);
    if (native == walk->splicer->interpreter) {
        /* On its way in from C, or back, the interpreter is at no bytecode. */
        if (function)
            show(walk, function, 0);
        return !function || slot_below(walk, LINK) % LUAJIT_INSTRUCTION_SIZE != 0;
    }
    g_array_append_val(walk->shown, walk->native);
    if (native->kind == CODE_INTERPRETED) {
        /* In a call or a return the base is the callee's, and so it is in a builtin. */
        if (function != native)
            leave_call(walk, native, walk->native.address);
        return function == native || function_at_base(walk) == native;
    }
    if (trace && starts_in(walk, trace, function))
        return true;
    /* The calls that a trace has inlined, or returned from, have no frames. */
    if (trace)
        show(walk, walk->splicer->unread, 0);
    if (function)
        show(walk, function, 0);
    return true;
}

static GArray *list_coroutines(struct cursor script)
{
    GArray *coroutines = g_array_new(false, false, sizeof(struct coroutine));
    for (const void *head; (head = cursor_bytes(&script, sizeof(struct luajit_stack)));) {
        struct coroutine next = {.head = head};
        next.entries =
            (const void *)cursor_bytes(&script, next.head->entry_count * sizeof *next.entries);
        next.slots =
            (const void *)cursor_bytes(&script, next.head->slot_count * sizeof *next.slots);
        next.base = next.head->slot_count;
        g_array_append_val(coroutines, next);
    }
    return coroutines;
}

static const struct luajit_entry *find_entry(const GArray *coroutines, uint64_t native_frame,
                                             struct coroutine **owner)
{
    FOR_EACH_IN (coroutines, struct coroutine, coroutine) {
        for (size_t i = 0; i < coroutine->head->entry_count; i++) {
            *owner = coroutine;
            if (coroutine->entries[i].native_frame == native_frame)
                return &coroutine->entries[i];
        }
    }
    return NULL;
}

static bool show_entry(struct walk *walk, const GArray *coroutines, uint64_t caller_sp)
{
    const struct luajit_entry *entry =
        find_entry(coroutines, caller_sp - walk->splicer->frames->frame_size, &walk->coroutine);
    if (!entry || !walk->coroutine->base)
        return false;
    size_t length = walk->shown->len;
    if (walk->coroutine->base <= entry->floor || (show_innermost(walk) && follow_links(walk)))
        return true;
    walk->coroutine->base = 0;
    g_array_set_size(walk->shown, length);
    return false;
}

void luajit_splice(const struct luajit_splicer *splicer, GArray *frames, struct cursor script)
{
    g_autoptr(GArray) coroutines = list_coroutines(script);
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct unwind_frame));
    const struct unwind_frame *native = (const struct unwind_frame *)frames->data;
    for (size_t i = 0; i < frames->len; i++) {
        struct walk walk = {splicer, .native = native[i], .shown = shown};
        if (i + 2 < frames->len && native[i + 1].image == &splicer->unread->image &&
            show_entry(&walk, coroutines, native[i + 2].sp))
            i++;
        else
            g_array_append_val(shown, native[i]);
    }
    g_array_append_vals(g_array_set_size(frames, 0), shown->data, shown->len);
}
