#include "runtime/hotspot/frames/walk.h"

#include "runtime/hotspot/frames/caller_choice.h"

void hotspot_walker_init(struct hotspot_walker *walker)
{
    walker->unknown_method =
        code_create_stand_in(CODE_UNKNOWN, HOTSPOT_MODULE, HOTSPOT_UNKNOWN_METHOD);
    walker->parked_frames =
        code_create_stand_in(CODE_STUB, HOTSPOT_MODULE, "[frames parked in the heap]");
}

void hotspot_walker_clear(struct hotspot_walker *walker)
{
    image_release(walker->unknown_method);
    image_release(walker->parked_frames);
}

static void show_as(struct unwind_walk *walk, struct code *code, uint64_t address)
{
    unwind_current(walk)->image = &code->image;
    unwind_current(walk)->address = address;
}

static bool find_bytecode(const struct hotspot_caller_choice *choice,
                          const struct hotspot_method *method, uint64_t *bci)
{
    const struct hotspot_frames *frames = choice->frames;
    struct unwind_walk *walk = choice->search.walk;
    uint64_t pointer;
    *bci = 0;
    if (choice->search.activation != HOTSPOT_FRAME_BUILT || method->bytecode_size == 0)
        return true;
    /* The slot is brought up to date only before a call. */
    bool is_in_register = registers_get(&walk->registers, frames->bytecode_register, &pointer) &&
                          pointer - method->bytecode < method->bytecode_size;
    if (!is_in_register &&
        !unwind_read(walk, choice->search.fp + choice->search.bytecode_offset, &pointer))
        return false;
    *bci = pointer - method->bytecode;
    return *bci < method->bytecode_size;
}

static void show_interpreted(const struct hotspot_walker *walker,
                             struct hotspot_caller_choice *choice)
{
    struct unwind_walk *walk = choice->search.walk;
    uint64_t address = 0, bci;
    if (choice->search.activation == HOTSPOT_METHOD_IN_REGISTER)
        registers_get(&walk->registers, walker->frames->method_register, &address);
    else
        unwind_read(walk, choice->search.fp + walker->frames->method_offset, &address);
    choice->method = address;
    struct hotspot_method *method =
        hotspot_methods_find_running(walker->methods, address, walk->time);
    if (method && find_bytecode(choice, method, &bci))
        show_as(walk, hotspot_method_interpreted(method), bci);
    else
        show_as(walk, walker->unknown_method, 0);
}

/* The VM has swapped the return address for a handler's, and keeps the true one in the frame. */
static void show_deoptimized(const struct hotspot_search *search)
{
    const struct hotspot_blob *blob = search->blob;
    uint64_t pc;
    if (unwind_read(search->walk, search->sp + blob->header.original_pc_offset, &pc) &&
        pc - 1 - blob->code->address < blob->code->size)
        show_as(search->walk, blob->code, pc - 1);
}

static bool has_called_java(const struct unwind_walk *walk)
{
    const struct unwind_frame *callee = walk->frames->len > 1 ? unwind_current(walk) - 1 : NULL;
    const struct code *code = callee ? code_of(callee->image) : NULL;
    return walk->is_return && code && code->kind != CODE_STUB && code->kind != CODE_UNKNOWN;
}

/* The blob may not be the one that made the frame, so its layout is only a first guess. */
static void search_unproved(const struct hotspot_walker *walker, struct hotspot_search *search,
                            const struct hotspot_blob *blob)
{
    show_as(search->walk, blob->code, search->pc - search->walk->is_return);
    unwind_current(search->walk)->guessed = true;
    search->has_called_java = false;
    search->blob = blob;
    hotspot_find_caller(walker->frames, search);
}

static void search_proved(const struct hotspot_walker *walker, struct hotspot_caller_choice *choice,
                          struct hotspot_blob *blob)
{
    struct hotspot_search *search = &choice->search;
    struct unwind_walk *walk = search->walk;
    if (walk->frames->len == 1 || !unwind_current(walk)[-1].guessed)
        blob->presence.last_ran = MAX(blob->presence.last_ran, walk->time);
    hotspot_code_cache_publish(walker->cache, blob, walk->time);
    show_as(walk, blob->code, search->pc - walk->is_return);
    if (blob->type == HOTSPOT_CONTINUATION) {
        /*
         * A virtual thread's frames come back from the heap a few at a time, and the outermost
         * returns to the stub that fetches more. What lies between that and the carrier is in flux.
         */
        choice->seeks_carrier = true;
        if (walk->is_return && !unwind_follows_call(walk, search->pc))
            show_as(walk, walker->parked_frames, 0);
        return;
    }
    search->blob = blob;
    choice->method = blob->header.method;
    choice->excuses_replaced = true;
    hotspot_find_caller(walker->frames, search);
    /* A frame that is being rebuilt may still hold another's method. */
    if (search->activation != HOTSPOT_NO_METHOD && blob->type != HOTSPOT_REBUILDING)
        show_interpreted(walker, choice);
    else if (hotspot_blob_is_deopt_handler(blob, search->pc))
        show_deoptimized(search);
}

/* Returns its blob, if that is proved. */
static const struct hotspot_blob *search_frame(const struct hotspot_walker *walker,
                                               struct hotspot_caller_choice *choice)
{
    struct unwind_walk *walk = choice->search.walk;
    uint64_t pc = choice->search.pc;
    struct hotspot_blob *blob =
        hotspot_code_cache_find_complete(walker->cache, pc - walk->is_return);
    if (blob && walk->is_return && blob->header.compile_id && !hotspot_returns_into(walk, blob, pc))
        blob = NULL;
    if (blob && hotspot_code_cache_proves(walker->cache, blob, walk->time)) {
        search_proved(walker, choice, blob);
        return blob;
    }
    if (blob)
        search_unproved(walker, &choice->search, blob);
    show_as(walk, walker->unknown_method, 0);
    return NULL;
}

static void count_stack(struct hotspot_stack_count *stacks, uint64_t time)
{
    stacks->count += time != stacks->last_time;
    stacks->last_time = time;
}

static void count_frame(struct hotspot_walker *walker, const struct unwind_walk *walk,
                        const struct hotspot_blob *blob)
{
    count_stack(&walker->stacks, walk->time);
    if (blob && blob->type == HOTSPOT_COMPILED && !blob->described)
        count_stack(&walker->without_scopes, walk->time);
    if (code_of(unwind_current(walk)->image)->kind == CODE_UNKNOWN)
        count_stack(hotspot_history_has_ended(walker->history) ? &walker->unknown_after_end
                                                               : &walker->unknown_while_running,
                    walk->time);
}

static struct hotspot_caller_choice begin_choice(const struct hotspot_walker *walker,
                                                 struct unwind_walk *walk)
{
    struct hotspot_caller_choice choice = {
        .search = {.walk = walk,
                   .pc = unwind_current(walk)->pc,
                   .sp = unwind_current(walk)->sp,
                   .call_stub_return = walker->vm->call_stub_return,
                   .bytecode_offset = hotspot_bytecode_offset(walker->frames, walker->vm->version),
                   .has_called_java = has_called_java(walk),
                   .propose = hotspot_caller_choice_consider},
        .frames = walker->frames,
        .cache = walker->cache,
        .history = walker->history,
        .methods = walker->methods,
    };
    registers_get(&walk->registers, walk->arch->frame_pointer, &choice.search.fp);
    return choice;
}

enum unwind_step hotspot_walker_step(struct hotspot_walker *walker, struct unwind_walk *walk)
{
    if (!hotspot_code_cache_holds(walker->cache, unwind_current(walk)->pc))
        return UNWIND_DECLINED;
    struct hotspot_caller_choice choice = begin_choice(walker, walk);
    const struct hotspot_blob *blob = search_frame(walker, &choice);
    count_frame(walker, walk, blob);
    struct code *code = code_of(unwind_current(walk)->image);
    if (walk->frames->len == 1 && (code->kind == CODE_INTERPRETED || code->kind == CODE_BASELINE))
        hotspot_obstacles_sample(walker->obstacles, code, choice.method);
    return hotspot_caller_choice_conclude(&choice);
}

static bool accept_any(G_GNUC_UNUSED struct hotspot_search *search,
                       G_GNUC_UNUSED struct hotspot_link link)
{
    return true;
}

const struct hotspot_blob *hotspot_walker_name(const struct hotspot_walker *walker,
                                               struct unwind_walk *walk)
{
    struct hotspot_caller_choice choice = begin_choice(walker, walk);
    choice.search.propose = accept_any;
    return search_frame(walker, &choice);
}
