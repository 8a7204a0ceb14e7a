#include "runtime/node/walk.h"

#include <elf.h>

#include "runtime/node/workers.h"
#include "unwind/site.h"

enum {
    CONTEXT_SLOT = -8, /* or in a frame that is no function's, twice its type */
    NAME_TRIES = 8,
    FIRST_WITH_SHARED_WRAPPERS = 1300,
    WRAPPER_PAGE = 4096,
};

struct frame {
    struct v8_walker *walker;
    const struct v8 *v8;
    struct unwind_walk *walk;
    pid_t tid;
    uint64_t time, fp;
};

void v8_walker_init(struct v8_walker *walker, struct v8_isolates *isolates)
{
    *walker = (struct v8_walker){
        isolates, .unknown = code_create_stand_in(CODE_UNKNOWN, V8_MODULE, V8_UNKNOWN_FUNCTION)};
}

void v8_walker_clear(struct v8_walker *walker)
{
    image_release(walker->unknown);
}

static uint64_t slot_at(const struct frame *frame, int32_t offset)
{
    uint64_t value;
    return unwind_glance(frame->walk, frame->fp + offset, &value) ? value : 0;
}

static bool has_leaf(const struct frame *frame)
{
    return frame->walker->leaf_time == frame->walk->time &&
           frame->walker->leaf_tid == frame->walk->tid;
}

/* As the sample found it, if the frame is the innermost or the next. Else 0. */
static uint64_t leaf_register(const struct frame *frame, int32_t number)
{
    uint64_t value = 0;
    if (has_leaf(frame) && frame->walk->frames->len <= 2)
        registers_get(&frame->walker->leaf, number, &value);
    return value;
}

static void count_stack(struct v8_count *stacks, uint64_t time)
{
    stacks->count += time != stacks->last_time;
    stacks->last_time = time;
}

static struct v8_epochs find_epochs(const struct frame *frame, struct v8_heap *heap)
{
    struct v8_epochs epochs = v8_heap_epochs_at(heap, frame->time);
    /* The thread of a snapshot holds still. */
    if (runtime_options(frame->v8->process->host)->is_snapshot && !heap->has_ended)
        return (struct v8_epochs){heap->epoch, heap->epoch, heap->collections};
    unwind_trust_until(frame->walk, epochs.earliest == heap->epoch ? heap->read_at : frame->time);
    return epochs;
}

static void find_worker_name(const struct frame *frame, struct v8_isolate *isolate)
{
    if (frame->tid != frame->v8->process->target.pid && !isolate->name &&
        isolate->name_tries < NAME_TRIES && frame->walker->stacks.last_time != frame->time) {
        isolate->name_tries++;
        isolate->name = node_worker_name(isolate->heap, frame->walk);
    }
}

static struct code *find_code(const struct frame *frame, struct v8_isolate *isolate,
                              uint64_t address, bool is_bytecode)
{
    find_worker_name(frame, isolate);
    /* A function is called with its closure in a register, and its prologue saves that. */
    int32_t closure_register = frame->walk->arch->elf_machine == EM_X86_64 ? 5 : 1;
    const struct v8_layout *layout = frame->v8->layout;
    struct v8_query query = {address, is_bytecode, frame->time, find_epochs(frame, isolate->heap),
                             .clues.walk = frame->walk};
    query.clues.closures[0] = slot_at(frame, layout->frame.function);
    query.clues.closures[1] = leaf_register(frame, closure_register);
    stack_copy_read(&frame->walk->stack, frame->fp + layout->frame.offset,
                    &query.clues.feedback[0]);
    stack_copy_read(&frame->walk->stack, frame->fp + layout->frame.offset - V8_WORD,
                    &query.clues.feedback[1]);
    count_stack(&frame->walker->stacks, frame->time);
    return v8_code_cache_find(isolate->cache, &query);
}

static void show_as(const struct frame *frame, struct code *code, uint64_t address)
{
    unwind_current(frame->walk)->image = &code->image;
    unwind_current(frame->walk)->address = address;
    code->last_sampled = frame->walk->time;
}

static enum unwind_step step_by_frame_pointer(const struct frame *frame)
{
    struct unwind_walk *walk = frame->walk;
    struct registers caller;
    return unwind_apply_rule(walk, &walk->arch->frame_pointer_rule, &caller)
               ? unwind_return_to(walk, &caller)
               : UNWIND_FAILED;
}

static enum unwind_step step_over_unknown(const struct frame *frame,
                                          const struct v8_isolate *isolate)
{
    struct v8_walker *walker = frame->walker;
    show_as(frame, walker->unknown, 0);
    count_stack(isolate && v8_code_cache_doubts_layout(isolate->cache) ? &walker->unknown_by_layout
                : !isolate || isolate->heap->has_ended                 ? &walker->unknown_after_end
                                                       : &walker->unknown_while_running,
                frame->time);
    return step_by_frame_pointer(frame);
}

static bool is_interpreting(const struct frame *frame)
{
    struct unwind_walk *walk = frame->walk;
    const struct v8_layout *layout = frame->v8->layout;
    bool is_built =
        walk->is_return || (site_of_frame(walk)->rule.cfa_register == walk->arch->frame_pointer &&
                            frame->fp + layout->frame.offset >= unwind_current(walk)->sp);
    return is_built && v8_is_object(slot_at(frame, CONTEXT_SLOT)) &&
           v8_is_object(slot_at(frame, layout->frame.bytecode));
}

/* The slot is brought up to date only before a call. Both count from the array's tagged address. */
static uint64_t find_offset(const struct frame *frame, uint64_t bytecode, uint64_t size)
{
    const struct v8_layout *layout = frame->v8->layout;
    uint64_t first = layout->bytecode_start - 1;
    uint64_t offset = leaf_register(frame, layout->registers.offset) - first;
    if (offset >= size || leaf_register(frame, layout->registers.bytecode) != bytecode)
        offset = v8_smi(slot_at(frame, layout->frame.offset)) - first;
    return offset < size ? offset : 0;
}

static enum unwind_step step_over_interpreter(const struct frame *frame)
{
    if (!is_interpreting(frame))
        return UNWIND_DECLINED;
    uint64_t bytecode = slot_at(frame, frame->v8->layout->frame.bytecode);
    struct v8_isolate *isolate = v8_isolates_find(frame->walker->isolates, frame->tid, bytecode);
    struct code *code = isolate ? find_code(frame, isolate, bytecode, true) : NULL;
    if (!code)
        return step_over_unknown(frame, isolate);
    show_as(frame, code, find_offset(frame, bytecode, code->size));
    return step_by_frame_pointer(frame);
}

/*
 * Since V8 13 the wrappers by which WebAssembly calls JavaScript belong to no module. They have
 * pages of their own, which last, and a marker in their frames.
 */
static void publish_if_wrapper(const struct frame *frame)
{
    const struct v8_layout *layout = frame->v8->layout;
    struct unwind_frame *current = unwind_current(frame->walk);
    if (layout->version < FIRST_WITH_SHARED_WRAPPERS || !frame->walk->is_return ||
        (int64_t)slot_at(frame, CONTEXT_SLOT) != (int64_t)2 * layout->frame.wasm_to_js)
        return;
    AUTO(code) code = code_create_stand_in(CODE_STUB, V8_MODULE, "Stub:WebAssembly");
    code->size = WRAPPER_PAGE;
    code->address = current->address - current->address % WRAPPER_PAGE;
    code->tier = "builtin";
    code->keeps_frame_pointer = true;
    code->load_time = frame->v8->process->time;
    runtime_publish(frame->v8->process, code);
    g_ptr_array_add(frame->walk->space->displaced, image_retain(code));
    show_as(frame, code, current->address);
}

/* Other memory may be another JIT's, and is left to the unwinder. */
static enum unwind_step step_over_nameless(const struct frame *frame,
                                           const struct v8_isolate *isolate)
{
    struct unwind_walk *walk = frame->walk;
    struct unwind_frame *current = unwind_current(walk);
    bool is_ours = v8_piece_of(code_of(current->image)) ||
                   (isolate && !isolate->heap->has_ended &&
                    v8_heap_holds_code(isolate->heap, current->address));
    if (is_ours) {
        current->guessed = !walk->is_return;
        return step_over_unknown(frame, isolate);
    }
    publish_if_wrapper(frame);
    return UNWIND_DECLINED;
}

static enum unwind_step step_over_generated(const struct frame *frame)
{
    struct v8_isolates *isolates = frame->walker->isolates;

    uint64_t address = unwind_current(frame->walk)->address;
    struct v8_isolate *isolate = v8_isolates_find(isolates, frame->tid, address);
    /* WebAssembly's code is in no heap, but its frames hold their instance. */
    if (!isolate)
        isolate = v8_isolates_find(isolates, frame->tid,
                                   slot_at(frame, frame->v8->layout->frame.function));
    struct code *code = isolate ? find_code(frame, isolate, address, false) : NULL;
    if (!code)
        return step_over_nameless(frame, isolate);
    show_as(frame, code, address);
    return v8_piece_of(code)->kind == V8_PIECE_TRAMPOLINE ? step_over_interpreter(frame)
                                                          : UNWIND_DECLINED;
}

static enum v8_builtin_role resolve_builtin(const struct frame *frame)
{
    struct v8_isolates *isolates = frame->walker->isolates;
    struct unwind_frame *current = unwind_current(frame->walk);
    /* A new worker's copy of the builtins may be all that we have seen of it. */
    if (code_of(current->image)->kind == CODE_UNKNOWN &&
        !v8_isolates_of_thread(isolates, frame->tid)) {
        v8_isolates_search(isolates);
        struct code *found = address_space_code(frame->walk->space, current->address);
        current->image = found ? &found->image : current->image;
    }
    return isolates->builtins ? v8_builtins_resolve(isolates->builtins, current) : V8_NO_BUILTIN;
}

enum unwind_step v8_walker_step(struct v8_walker *walker, struct unwind_walk *walk, pid_t tid,
                                uint64_t time)
{
    if (walk->frames->len == 1 && !walk->is_return) {
        walker->leaf = walk->registers;
        walker->leaf_time = walk->time;
        walker->leaf_tid = walk->tid;
    }
    struct frame frame = {walker, walker->isolates->v8, walk, tid, .time = time};
    registers_get(&walk->registers, walk->arch->frame_pointer, &frame.fp);
    enum v8_builtin_role role = resolve_builtin(&frame);
    if (role != V8_NO_BUILTIN)
        return role == V8_INTERPRETER_ENTRY ? step_over_interpreter(&frame) : UNWIND_DECLINED;
    const struct code *code = code_of(unwind_current(walk)->image);
    return code->kind == CODE_UNKNOWN || v8_piece_of(code) ? step_over_generated(&frame)
                                                           : UNWIND_DECLINED;
}
