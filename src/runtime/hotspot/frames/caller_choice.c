#include "runtime/hotspot/frames/caller_choice.h"

#include "base/clock.h"
#include "base/containers/search.h"

enum {
    CHECKED_FRAMES = 3, /* how far a proposed caller must lead before we believe in it */
    SCANNED_WORDS = 2048,
    LARGEST_FRAME = 1 << 22
};

struct position {
    uint64_t pc, sp, fp;
};

static bool is_just_above(uint64_t address, uint64_t base)
{
    return address - base < LARGEST_FRAME && address % sizeof address == 0;
}

bool hotspot_returns_into(struct unwind_walk *walk, const struct hotspot_blob *blob, uint64_t pc)
{
    const uint32_t *offsets = blob->described ? (const void *)blob->described->data : NULL;
    uint32_t offset = pc - blob->code->address;
    size_t count = offsets ? SEARCH_COUNT(blob->described->len, i, offsets[i] <= offset) : 0;
    return (count && offsets[count - 1] == offset) || hotspot_blob_is_deopt_handler(blob, pc) ||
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
    bool is_copied =
        unwind_glance(walk, link.pc_slot, &at->pc) && unwind_glance(walk, link.fp_slot, &at->fp);
    at->pc = arch_code_address(walk->arch, at->pc);
    return is_copied ? TRUE_FRAME : LAST_FRAME;
}

/* Whether a caller can be at this position. If so, moves on to its own caller. */
static enum verdict check_frame(const struct hotspot_caller_choice *choice, struct position *at)
{
    struct unwind_walk *walk = choice->search.walk;
    const struct hotspot_blob *blob = hotspot_code_cache_find_complete(choice->cache, at->pc - 1);
    if (!blob)
        return FALSE_FRAME;
    if (at->pc == choice->search.call_stub_return)
        return is_just_above(at->fp, at->sp) ? LAST_FRAME : FALSE_FRAME;
    if (blob->header.compile_id)
        return hotspot_returns_into(walk, blob, at->pc)
                   ? pass_frame(walk, at->sp + blob->header.frame_size, at)
                   : FALSE_FRAME;
    if (!hotspot_blob_is_interpreter(blob))
        return blob->type == HOTSPOT_CONTINUATION || unwind_follows_call(walk, at->pc)
                   ? LAST_FRAME
                   : FALSE_FRAME;
    uint64_t fp = at->fp, sender_sp;
    if (!is_just_above(fp + choice->search.bytecode_offset, at->sp))
        return FALSE_FRAME;
    if (!unwind_glance(walk, fp + choice->frames->sender_sp_offset, &sender_sp))
        return LAST_FRAME;
    enum verdict verdict = pass_frame(walk, fp + 16, at);
    if (!choice->frames->frames_overlap || !is_just_above(at->sp, sender_sp))
        at->sp = sender_sp;
    return is_just_above(at->sp, fp + 16) ? verdict : FALSE_FRAME;
}

static bool may_be_replaced(const struct hotspot_caller_choice *choice, uint64_t pc)
{
    uint64_t time = choice->search.walk->time;
    const struct hotspot_blob *blob = hotspot_code_cache_find(choice->cache, pc - 1);
    if (blob)
        return !hotspot_code_cache_proves(choice->cache, blob, time);
    return hotspot_code_cache_holds(choice->cache, pc) &&
           hotspot_history_may_free(choice->history, HOTSPOT_UNTIL_SWEPT, time, clock_now());
}

/* How many frames from this position on look right, up to CHECKED_FRAMES. */
static int credit(const struct hotspot_caller_choice *choice, struct position at)
{
    const struct hotspot_blob *callee = choice->search.blob;
    struct unwind_walk *walk = choice->search.walk;
    if (!hotspot_code_cache_holds(choice->cache, at.pc)) {
        bool serves_native_code =
            callee && (callee->type == HOTSPOT_STUB || callee->type == HOTSPOT_CALL_STUB);
        return serves_native_code && unwind_follows_call(walk, at.pc) ? CHECKED_FRAMES : 0;
    }
    for (int count = 0; count < CHECKED_FRAMES; count++) {
        uint64_t pc = at.pc;
        enum verdict verdict = check_frame(choice, &at);
        if (verdict == FALSE_FRAME && choice->excuses_replaced && may_be_replaced(choice, pc))
            verdict = LAST_FRAME;
        if (verdict != TRUE_FRAME)
            return verdict == LAST_FRAME ? CHECKED_FRAMES : count;
    }
    return CHECKED_FRAMES;
}

static bool follow(const struct hotspot_search *search, struct hotspot_link link,
                   struct position *at)
{
    *at = (struct position){link.pc, link.sp, search->fp};
    bool is_copied = (!link.pc_slot || unwind_glance(search->walk, link.pc_slot, &at->pc)) &&
                     (!link.fp_slot || unwind_glance(search->walk, link.fp_slot, &at->fp));
    at->pc = arch_code_address(search->walk->arch, at->pc);
    return is_copied;
}

bool hotspot_caller_choice_consider(struct hotspot_search *search, struct hotspot_link link)
{
    struct hotspot_caller_choice *choice = (struct hotspot_caller_choice *)search;
    struct position at;
    if (!is_just_above(link.sp, search->sp))
        return false;
    if (!follow(search, link, &at)) {
        if (link.pc_slot >= search->sp)
            choice->missing_slot = link.pc_slot;
        return link.is_certain;
    }
    bool is_taken_on_trust = link.is_certain && (search->blob->type == HOTSPOT_CALL_STUB ||
                                                 hotspot_code_cache_holds(choice->cache, at.pc));
    int frames = is_taken_on_trust ? CHECKED_FRAMES : credit(choice, at);
    if (frames == CHECKED_FRAMES || (frames > 0 && !choice->chosen.sp))
        choice->chosen = link;
    return frames == CHECKED_FRAMES;
}

/* Whether the position is in the method by which a carrier thread runs a virtual one. */
static bool is_in_carrier(const struct hotspot_caller_choice *choice, struct position at)
{
    const struct hotspot_blob *blob = hotspot_code_cache_find_complete(choice->cache, at.pc - 1);
    const char *name = NULL;
    uint64_t address;
    if (blob && hotspot_blob_is_interpreter(blob)) {
        bool is_copied =
            unwind_glance(choice->search.walk, at.fp + choice->frames->method_offset, &address);
        const struct hotspot_method *method =
            is_copied
                ? hotspot_methods_find_running(choice->methods, address, choice->search.walk->time)
                : NULL;
        name = method ? method->function.name : NULL;
    } else if (blob) {
        uint32_t id = source_table_find(blob->code->sources, at.pc - 1 - blob->code->address);
        name = id ? source_table_get(blob->code->sources, id)->function.name : NULL;
        name = name ? name : blob->code->function.name;
    }
    return g_strcmp0(name, "jdk.internal.vm.Continuation.run") == 0;
}

/* The last resort: the nearest word that returns into Java, with credible frames beyond it. */
static bool scan(struct hotspot_caller_choice *choice)
{
    const struct hotspot_search *search = &choice->search;
    choice->excuses_replaced = false;
    for (int word = 1; word <= SCANNED_WORDS; word++) {
        struct hotspot_link link = hotspot_link_at(search->sp + word * sizeof(uint64_t));
        for (int tries = 0; tries < 2; tries++, link.fp_slot = 0) {
            struct position at;
            if (follow(search, link, &at) && hotspot_code_cache_holds(choice->cache, at.pc) &&
                credit(choice, at) == CHECKED_FRAMES &&
                (!choice->seeks_carrier || is_in_carrier(choice, at))) {
                choice->chosen = link;
                return true;
            }
        }
    }
    return false;
}

enum unwind_step hotspot_caller_choice_conclude(struct hotspot_caller_choice *choice)
{
    struct unwind_walk *walk = choice->search.walk;
    uint64_t fp = choice->search.fp, pc;
    if (!choice->chosen.sp && choice->missing_slot)
        unwind_read(walk, choice->missing_slot, &pc);
    if (!choice->chosen.sp && (walk->ran_out || !(unwind_current(walk)->guessed = scan(choice))))
        return UNWIND_FAILED;

    struct hotspot_link link = choice->chosen;
    if (link.pc_slot)
        unwind_read(walk, link.pc_slot, &link.pc);
    if (link.fp_slot)
        unwind_read(walk, link.fp_slot, &fp);
    walk->registers = (struct registers){.pc = arch_code_address(walk->arch, link.pc)};
    registers_set(&walk->registers, walk->arch->stack_pointer, link.sp);
    registers_set(&walk->registers, walk->arch->frame_pointer, fp);
    walk->is_return = true;
    return UNWIND_CALLER;
}
