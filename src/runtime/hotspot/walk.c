#include "runtime/hotspot/walk.h"

#include "base/search.h"

enum {
    CHECKED_FRAMES = 3, /* how far a proposed caller must lead before we believe in it */
    SCANNED_WORDS = 2048,
    LARGEST_FRAME = 1 << 22
};

struct position {
    uint64_t pc, sp, fp;
};

struct judge {
    struct hotspot_search search; /* first, so that one converts to the other */
    const struct hotspot_walker *walker;
    struct hotspot_link chosen; /* until one is accepted: the first that was half credible */
    uint64_t missing_slot;      /* it lies beyond our copy of the stack */
    bool seeks_carrier;
};

static struct code *stand_in(enum code_kind kind, const char *name)
{
    struct code *code = code_create(kind, 0, 1);
    code_set_function(code, (struct function_name){.name = name});
    code->module = HOTSPOT_MODULE;
    code->is_complete = true;
    return code;
}

void hotspot_walker_init(struct hotspot_walker *walker)
{
    walker->unknown_method = stand_in(CODE_UNKNOWN, HOTSPOT_UNKNOWN_METHOD);
    walker->parked_frames = stand_in(CODE_STUB, "[frames parked in the heap]");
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

/* A look at a word that may turn out to mean nothing, so it leaves no trace in the walk. */
static bool glance(const struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    return stack_copy_read(&walk->stack, address, value) ||
           stack_copy_read(&walk->beyond, address, value);
}

static bool is_just_above(uint64_t address, uint64_t base)
{
    return address - base < LARGEST_FRAME && address % sizeof address == 0;
}

static struct hotspot_blob *blob_at(const struct hotspot_walker *walker, uint64_t address)
{
    struct hotspot_blob *blob = hotspot_code_cache_find(walker->cache, address);
    if (blob && !blob->code->is_complete)
        code_complete(blob->code, (struct memory){0});
    return blob;
}

static bool is_deoptimized(const struct hotspot_blob *blob, uint64_t pc)
{
    return pc == blob->header.deopt_handler || pc == blob->header.handle_deopt_handler;
}

static bool returns_into_method(struct unwind_walk *walk, const struct hotspot_blob *blob,
                                uint64_t pc)
{
    const uint32_t *offsets = blob->described ? (const void *)blob->described->data : NULL;
    uint32_t offset = pc - blob->code->address;
    size_t count = offsets ? SEARCH_COUNT(blob->described->len, i, offsets[i] <= offset) : 0;
    return (count && offsets[count - 1] == offset) || is_deoptimized(blob, pc) ||
           !blob->code->bytes || unwind_follows_call(walk, pc);
}

enum verdict {
    FALSE_FRAME,
    TRUE_FRAME,
    LAST_FRAME, /* it is true as far as we can tell, and we cannot see past it */
};

static enum verdict pass_frame(const struct unwind_walk *walk, uint64_t end, struct position *at)
{
    struct hotspot_link link = hotspot_link_at(end);
    at->sp = end;
    bool is_copied = glance(walk, link.pc_slot, &at->pc) && glance(walk, link.fp_slot, &at->fp);
    return is_copied ? TRUE_FRAME : LAST_FRAME;
}

/* Whether a caller can be at this position. If so, moves on to its own caller. */
static enum verdict check_frame(const struct judge *judge, struct position *at)
{
    const struct hotspot_walker *walker = judge->walker;
    struct unwind_walk *walk = judge->search.walk;
    const struct hotspot_blob *blob = blob_at(walker, at->pc - 1);
    if (!blob)
        return FALSE_FRAME;
    if (at->pc == walker->vm->call_stub_return)
        return is_just_above(at->fp, at->sp) ? LAST_FRAME : FALSE_FRAME;
    if (blob->header.compile_id)
        return returns_into_method(walk, blob, at->pc)
                   ? pass_frame(walk, at->sp + blob->header.frame_size, at)
                   : FALSE_FRAME;
    if (!hotspot_blob_is_interpreter(blob))
        return blob->type == HOTSPOT_CONTINUATION || unwind_follows_call(walk, at->pc)
                   ? LAST_FRAME
                   : FALSE_FRAME;
    uint64_t fp = at->fp, sender_sp;
    if (!is_just_above(fp + walker->frames->bytecode_offset, at->sp))
        return FALSE_FRAME;
    if (!glance(walk, fp + walker->frames->sender_sp_offset, &sender_sp))
        return LAST_FRAME;
    enum verdict verdict = pass_frame(walk, fp + 16, at);
    at->sp = sender_sp;
    return is_just_above(sender_sp, fp + 16) ? verdict : FALSE_FRAME;
}

/* How many frames from this position on look right, up to CHECKED_FRAMES. */
static int credit(const struct judge *judge, struct position at)
{
    const struct hotspot_blob *callee = judge->search.blob;
    struct unwind_walk *walk = judge->search.walk;
    if (!hotspot_code_cache_holds(judge->walker->cache, at.pc)) {
        bool serves_native_code =
            callee && (callee->type == HOTSPOT_STUB || callee->type == HOTSPOT_CALL_STUB);
        return serves_native_code && unwind_follows_call(walk, at.pc) ? CHECKED_FRAMES : 0;
    }
    for (int count = 0; count < CHECKED_FRAMES; count++) {
        enum verdict verdict = check_frame(judge, &at);
        if (verdict != TRUE_FRAME)
            return verdict == LAST_FRAME ? CHECKED_FRAMES : count;
    }
    return CHECKED_FRAMES;
}

static bool follow(const struct hotspot_search *search, struct hotspot_link link,
                   struct position *at)
{
    *at = (struct position){link.pc, link.sp, search->fp};
    return (!link.pc_slot || glance(search->walk, link.pc_slot, &at->pc)) &&
           (!link.fp_slot || glance(search->walk, link.fp_slot, &at->fp));
}

static bool consider(struct hotspot_search *search, struct hotspot_link link)
{
    struct judge *judge = (struct judge *)search;
    struct position at;
    if (!is_just_above(link.sp, search->sp))
        return false;
    if (!follow(search, link, &at)) {
        if (link.pc_slot >= search->sp)
            judge->missing_slot = link.pc_slot;
        return link.is_certain;
    }
    bool is_taken_on_trust =
        link.is_certain && (search->blob->type == HOTSPOT_CALL_STUB ||
                            hotspot_code_cache_holds(judge->walker->cache, at.pc));
    int frames = is_taken_on_trust ? CHECKED_FRAMES : credit(judge, at);
    if (frames == CHECKED_FRAMES || (frames > 0 && !judge->chosen.sp))
        judge->chosen = link;
    return frames == CHECKED_FRAMES;
}

/* Whether the position is in the method by which a carrier thread runs a virtual one. */
static bool is_in_carrier(const struct judge *judge, struct position at)
{
    const struct hotspot_walker *walker = judge->walker;
    const struct hotspot_blob *blob = blob_at(walker, at.pc - 1);
    const char *name = NULL;
    uint64_t address;
    if (blob && hotspot_blob_is_interpreter(blob)) {
        bool is_copied =
            glance(judge->search.walk, at.fp + walker->frames->method_offset, &address);
        const struct hotspot_method *method =
            is_copied ? hotspot_methods_find(walker->methods, address) : NULL;
        name = method ? method->function.name : NULL;
    } else if (blob) {
        uint32_t id = source_table_find(blob->code->sources, at.pc - 1 - blob->code->address);
        name = id ? source_table_get(blob->code->sources, id)->function.name : NULL;
        name = name ? name : blob->code->function.name;
    }
    return g_strcmp0(name, "jdk.internal.vm.Continuation.run") == 0;
}

/* The last resort: the nearest word that returns into Java, with credible frames beyond it. */
static bool scan(struct judge *judge)
{
    const struct hotspot_search *search = &judge->search;
    for (int word = 1; word <= SCANNED_WORDS; word++) {
        struct hotspot_link link = hotspot_link_at(search->sp + word * sizeof(uint64_t));
        for (int tries = 0; tries < 2; tries++, link.fp_slot = 0) {
            struct position at;
            if (follow(search, link, &at) &&
                hotspot_code_cache_holds(judge->walker->cache, at.pc) &&
                credit(judge, at) == CHECKED_FRAMES &&
                (!judge->seeks_carrier || is_in_carrier(judge, at))) {
                judge->chosen = link;
                return true;
            }
        }
    }
    return false;
}

static enum unwind_step conclude(struct judge *judge)
{
    struct unwind_walk *walk = judge->search.walk;
    uint64_t fp = judge->search.fp, pc;
    if (!judge->chosen.sp && judge->missing_slot)
        unwind_peek(walk, judge->missing_slot, &pc);
    if (!judge->chosen.sp && (walk->ran_out || !(unwind_current(walk)->guessed = scan(judge))))
        return UNWIND_FAILED;

    struct hotspot_link link = judge->chosen;
    walk->registers.pc = link.pc;
    if (link.pc_slot)
        unwind_read(walk, link.pc_slot, &walk->registers.pc);
    if (link.fp_slot)
        unwind_peek(walk, link.fp_slot, &fp);
    walk->registers.known = 0;
    registers_set(&walk->registers, walk->arch->stack_pointer, link.sp);
    registers_set(&walk->registers, walk->arch->frame_pointer, fp);
    walk->is_return = true;
    return UNWIND_CALLER;
}

static bool find_bytecode(const struct judge *judge, const struct hotspot_method *method,
                          uint64_t *bci)
{
    const struct hotspot_frames *frames = judge->walker->frames;
    struct unwind_walk *walk = judge->search.walk;
    uint64_t pointer;
    *bci = 0;
    if (judge->search.activation != HOTSPOT_FRAME_BUILT || method->bytecode_size == 0)
        return true;
    /* The slot is brought up to date only before a call. */
    bool is_in_register = registers_get(&walk->registers, frames->bytecode_register, &pointer) &&
                          pointer - method->bytecode < method->bytecode_size;
    if (!is_in_register && !unwind_read(walk, judge->search.fp + frames->bytecode_offset, &pointer))
        return false;
    *bci = pointer - method->bytecode;
    return *bci < method->bytecode_size;
}

static void show_interpreted(const struct judge *judge)
{
    const struct hotspot_walker *walker = judge->walker;
    struct unwind_walk *walk = judge->search.walk;
    uint64_t address = 0, bci;
    if (judge->search.activation == HOTSPOT_METHOD_IN_REGISTER)
        registers_get(&walk->registers, walker->frames->method_register, &address);
    else
        unwind_read(walk, judge->search.fp + walker->frames->method_offset, &address);
    struct hotspot_method *method = hotspot_methods_find(walker->methods, address);
    if (method && walk->time >= method->certain_from && find_bytecode(judge, method, &bci))
        show_as(walk, hotspot_method_interpreted(method), bci);
    else
        show_as(walk, walker->unknown_method, 0);
}

/* The VM has swapped the return address for a handler's, and keeps the true one in the frame. */
static void show_deoptimized(const struct hotspot_search *search)
{
    const struct hotspot_blob *blob = search->blob;
    uint64_t pc;
    if (unwind_peek(search->walk, search->sp + blob->header.original_pc_offset, &pc) &&
        pc - 1 - blob->code->address < blob->code->size)
        show_as(search->walk, blob->code, pc - 1);
}

static bool has_called_java(const struct unwind_walk *walk)
{
    const struct unwind_frame *callee = walk->frames->len > 1 ? unwind_current(walk) - 1 : NULL;
    const struct code *code = callee ? code_of(callee->image) : NULL;
    return walk->is_return && code && code->kind != CODE_STUB && code->kind != CODE_UNKNOWN;
}

static void search_blob(struct judge *judge, struct hotspot_blob *blob)
{
    struct hotspot_search *search = &judge->search;
    struct unwind_walk *walk = search->walk;
    const struct hotspot_walker *walker = judge->walker;

    if (walk->is_return && blob->header.compile_id &&
        !returns_into_method(walk, blob, search->pc)) {
        show_as(walk, walker->unknown_method, 0);
        return;
    }
    hotspot_code_cache_publish(walker->cache, blob, walk->time);
    show_as(walk, blob->code, search->pc - walk->is_return);
    if (blob->type == HOTSPOT_CONTINUATION) {
        /*
         * A virtual thread's frames come back from the heap a few at a time, and the outermost
         * returns to the stub that fetches more. What lies between that and the carrier is in flux.
         */
        judge->seeks_carrier = true;
        if (walk->is_return && !unwind_follows_call(walk, search->pc))
            show_as(walk, walker->parked_frames, 0);
        return;
    }
    search->blob = blob;
    walker->frames->find_caller(search);
    /* A frame that is being rebuilt may still hold another's method. */
    if (search->activation != HOTSPOT_NO_METHOD && blob->type != HOTSPOT_REBUILDING)
        show_interpreted(judge);
    else if (walk->time < blob->certain_from)
        show_as(walk, walker->unknown_method, 0);
    else if (is_deoptimized(blob, search->pc))
        show_deoptimized(search);
}

enum unwind_step hotspot_walker_step(const struct hotspot_walker *walker, struct unwind_walk *walk)
{
    const struct unwind_frame *frame = unwind_current(walk);
    if (!hotspot_code_cache_holds(walker->cache, frame->pc))
        return UNWIND_DECLINED;
    struct judge judge = {
        .search = {.walk = walk,
                   .pc = frame->pc,
                   .sp = frame->sp,
                   .call_stub_return = walker->vm->call_stub_return,
                   .has_called_java = has_called_java(walk),
                   .propose = consider},
        .walker = walker,
    };
    registers_get(&walk->registers, walk->arch->frame_pointer, &judge.search.fp);
    struct hotspot_blob *blob = blob_at(walker, frame->pc - walk->is_return);
    if (blob)
        search_blob(&judge, blob);
    return conclude(&judge);
}
