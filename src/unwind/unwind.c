#include "unwind/unwind.h"

#include "unwind/caller_check.h"
#include "unwind/expression.h"
#include "unwind/memo.h"
#include "unwind/site.h"

enum {
    MAX_SCANNED_WORDS = 1024,
    MAX_SCAN_TRIALS = 8,
    MAX_FRAMES_IN_PLACE = 4, /* in a row with one stack pointer */
    SHARED_PROLOGUE_REACH = 48,
    MAX_SLACK = 1 << 20, /* how far a loose stack pointer may be from the true one */
};

static bool walk_frames(struct unwind_walk *walk, bool may_scan);

/* With only a bound for the stack pointer, the frame's record shows where the frame is. */
static bool tighten(const struct unwind_walk *walk, const struct frame_rule *rule, uint64_t *cfa)
{
    uint64_t record;
    if (!registers_get(&walk->registers, walk->arch->frame_pointer, &record))
        return false;
    for (unsigned i = 0; i < rule->saved_count; i++) {
        uint64_t tight = record - rule->saved_offset[i];
        if (rule->saved_register[i] == walk->arch->frame_pointer && tight - *cfa < MAX_SLACK) {
            *cfa = tight;
            return true;
        }
    }
    return false;
}

bool unwind_apply_rule(struct unwind_walk *walk, const struct frame_rule *rule,
                       struct registers *caller)
{
    const struct registers *own = &walk->registers;
    uint64_t sp = own->value[walk->arch->stack_pointer], cfa, return_address;
    if (rule->type != RULE_OFFSETS || !registers_get(own, rule->cfa_register, &cfa))
        return false;
    cfa += rule->cfa_offset;
    bool is_loose = own->sp_is_loose && rule->cfa_register == walk->arch->stack_pointer &&
                    !tighten(walk, rule, &cfa);
    if (cfa < sp || !(rule->return_register == NO_REGISTER
                          ? unwind_read(walk, cfa + rule->return_offset, &return_address)
                          : registers_get(own, rule->return_register, &return_address)))
        return false;

    uint32_t was_known = own->known;
    if (caller != own)
        *caller = *own;
    caller->pc = arch_code_address(walk->arch, return_address);
    caller->sp_is_loose = is_loose || rule->cfa_is_loose;
    caller->known &= rule->preserved;
    for (unsigned i = 0; i < rule->saved_count; i++) {
        unsigned number = rule->saved_register[i];
        uint64_t slot = cfa + rule->saved_offset[i], value = own->value[number];
        /* Tables go on naming a slot after the epilogue has popped it. */
        if (slot < sp ? was_known >> number & 1 : unwind_read(walk, slot, &value))
            registers_set(caller, number, value);
        else
            caller->known &= ~(1U << number);
    }
    registers_set(caller, walk->arch->stack_pointer, cfa);
    return true;
}

static bool apply_checked(struct unwind_walk *walk, const struct frame_rule *rule,
                          struct registers *caller)
{
    return unwind_apply_rule(walk, rule, caller) && unwind_follows_call(walk, caller->pc);
}

static bool restore_context(struct unwind_walk *walk, const struct frame_rule *rule,
                            struct registers *interrupted)
{
    uint64_t context = walk->registers.value[rule->cfa_register] + rule->cfa_offset, value;
    *interrupted = (struct registers){0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!unwind_read(walk, context + number * sizeof value, &value))
            return false;
        registers_set(interrupted, number, value);
    }
    return unwind_read(walk, context + rule->return_offset, &interrupted->pc);
}

static enum unwind_step step_intricately(struct unwind_walk *walk, const struct frame_rule *rule)
{
    struct unwind_frame *frame = unwind_current(walk);
    struct registers caller;
    bool is_signal = rule->type == RULE_CONTEXT;
    if (is_signal
            ? !restore_context(walk, rule, &caller)
            : !expression_step(walk, site_table(frame->image), frame->address, &caller, &is_signal))
        return UNWIND_FAILED;
    /* A handler returns to the first instruction of the trampoline, which called nothing. */
    frame->address += is_signal && walk->is_return;
    walk->registers = caller;
    walk->is_return = !is_signal;
    uint64_t sp = caller.value[walk->arch->stack_pointer];
    if (is_signal && sp - walk->stack.start >= walk->stack.size)
        walk->other_stack = sp;
    return caller.pc || is_signal ? UNWIND_CALLER : UNWIND_ROOT;
}

/* For a rule that needs no check. Copying the registers would cost more than all the rest. */
static enum unwind_step step_in_place(struct unwind_walk *walk, const struct frame_rule *rule)
{
    if (!unwind_apply_rule(walk, rule, &walk->registers))
        return UNWIND_FAILED;
    walk->is_return = true;
    return UNWIND_CALLER;
}

static enum unwind_step step_by_table(struct unwind_walk *walk, const struct frame_rule *rule)
{
    if (rule->type != RULE_OFFSETS)
        return rule->type == RULE_ROOT ? UNWIND_ROOT : step_intricately(walk, rule);
    enum unwind_step result = step_in_place(walk, rule);
    return result == UNWIND_CALLER && !walk->registers.pc ? UNWIND_ROOT : result;
}

/* Some JITs have a function's frame built by a routine that it calls first of all. */
static bool may_be_in_shared_prologue(const struct unwind_walk *walk)
{
    const struct unwind_frame *frame = unwind_current(walk);
    const struct code *code = code_of(frame->image);
    return walk->is_return && walk->frames->len == 2 && code &&
           frame->pc - code->address < SHARED_PROLOGUE_REACH;
}

static enum unwind_step step_vouched(struct unwind_walk *walk, const struct frame_rule *rule)
{
    const struct arch *arch = walk->arch;
    const struct code *code = code_of(unwind_current(walk)->image);
    bool is_traced = !walk->is_return || (code && code->may_be_frameless);
    const struct frame_rule *first = is_traced                         ? rule
                                     : may_be_in_shared_prologue(walk) ? &arch->entry_rule
                                                                       : NULL;
    struct registers caller;
    if (first && apply_checked(walk, first, &caller))
        return unwind_return_to(walk, &caller);
    return walk->ran_out ? UNWIND_FAILED : step_in_place(walk, &arch->frame_pointer_rule);
}

static bool leads_to_root(const struct unwind_walk *walk, const struct registers *caller)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct unwind_frame));
    struct unwind_walk trial = *walk;
    trial.frames = frames;
    trial.words = NULL;
    trial.memo = NULL;
    unwind_return_to(&trial, caller);
    return walk_frames(&trial, false);
}

/* The last resort: the first word on the stack that follows a call and leads to the root. */
static bool scan(struct unwind_walk *walk, struct registers *caller)
{
    struct frame_rule rule = walk->arch->entry_rule;
    rule.return_register = NO_REGISTER;
    rule.return_offset = -(int)sizeof(uint64_t);
    rule.cfa_is_loose = walk->arch->frame_pointer_rule.cfa_is_loose;
    for (int word = 1, trials = 0; word <= MAX_SCANNED_WORDS && trials < MAX_SCAN_TRIALS; word++) {
        rule.cfa_offset = word * (int)sizeof(uint64_t);
        if (!unwind_apply_rule(walk, &rule, caller))
            return false;
        if (!unwind_follows_call(walk, caller->pc))
            continue;
        if (leads_to_root(walk, caller))
            return true;
        trials++;
    }
    return false;
}

static enum unwind_step step_by_guess(struct unwind_walk *walk, const struct frame_rule *traced,
                                      bool may_scan)
{
    bool is_generated = code_of(unwind_current(walk)->image);
    struct registers caller;
    if (!apply_checked(walk, traced, &caller) &&
        (walk->ran_out || !apply_checked(walk, &walk->arch->frame_pointer_rule, &caller)) &&
        !(is_generated && may_scan && scan(walk, &caller)))
        return UNWIND_FAILED;
    unwind_current(walk)->guessed = true;
    return unwind_return_to(walk, &caller);
}

static enum unwind_step step(struct unwind_walk *walk, bool may_scan)
{
    struct code *code = code_of(unwind_current(walk)->image);
    if (code) {
        code->last_sampled = walk->time;
        enum unwind_step result =
            walk->hooks.step ? walk->hooks.step(walk->hooks.context, walk) : UNWIND_DECLINED;
        if (result != UNWIND_DECLINED)
            return result;
    }
    const struct image_site *site = site_of_frame(walk);
    if (site->origin == SITE_DESCRIBED || site->origin == SITE_PRESUMED)
        site = caller_check_site(walk);
    if (site->origin == SITE_TABLE || site->origin == SITE_DESCRIBED)
        return step_by_table(walk, &site->rule);
    /* Checking a caller makes new sites, which may move this one. */
    struct frame_rule rule = site->rule;
    return site->origin == SITE_TRACED ? step_by_guess(walk, &rule, may_scan)
                                       : step_vouched(walk, &rule);
}

static bool enter_frame(struct unwind_walk *walk)
{
    const struct registers *registers = &walk->registers;
    uint64_t address = registers->pc - walk->is_return;
    struct place place;
    if (!site_locate(walk, address, &place)) {
        if (walk->is_return)
            return false;
        place = (struct place){&address_space_unknown(walk->space, address)->image, address};
    }
    struct unwind_frame frame = {place.image, place.address, registers->pc,
                                 .sp = registers->value[walk->arch->stack_pointer]};
    g_array_append_val(walk->frames, frame);
    return true;
}

static bool walk_frames(struct unwind_walk *walk, bool may_scan)
{
    unsigned in_place = 0;
    while (walk->frames->len < UNWIND_MAX_FRAMES && in_place < MAX_FRAMES_IN_PLACE) {
        if (walk->memo && walk_memo_finish(walk->memo, walk))
            return true;
        uint64_t pc = walk->registers.pc, address = pc - walk->is_return;
        struct code *edited =
            walk->hooks.find_edited ? walk->hooks.find_edited(walk->hooks.context, walk) : NULL;
        if (!enter_frame(walk))
            return false;
        size_t index = walk->frames->len - 1;
        uint64_t sp = unwind_current(walk)->sp;
        walk->ran_out = false;
        enum unwind_step result = step(walk, may_scan);
        if (edited) {
            struct unwind_frame *frame = &g_array_index(walk->frames, struct unwind_frame, index);
            *frame = (struct unwind_frame){&edited->image, address, pc, sp, frame->guessed};
        }
        if (result != UNWIND_CALLER) {
            /* A saved register that lay beyond the copy shows only when a caller needs it. */
            walk->ran_out |= sp >= walk->stack.start + walk->stack.size;
            return result == UNWIND_ROOT;
        }
        in_place = walk->registers.value[walk->arch->stack_pointer] > sp ? 0 : in_place + 1;
    }
    return false;
}

bool unwind_stack(struct unwind_walk *walk)
{
    return walk_frames(walk, true);
}
