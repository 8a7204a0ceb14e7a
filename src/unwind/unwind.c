#include "unwind/unwind.h"

#include "base/containers/each.h"
#include "unwind/caller_check.h"
#include "unwind/expression.h"
#include "unwind/memo.h"
#include "unwind/site.h"

enum {
    MAX_SCANNED_WORDS = 1024,
    MAX_SCAN_TRIALS = 32,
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
    for (unsigned number = 0; number < walk->arch->context_count; number++) {
        unsigned place = walk->arch->context_places ? walk->arch->context_places[number] : number;
        if (!unwind_read(walk, context + place * sizeof value, &value))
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

/* Hand-written code may keep its frame in a scratch register that its own helpers leave alone. */
static enum unwind_step step_by_scratch_register(struct unwind_walk *walk,
                                                 const struct frame_rule *rule)
{
    struct registers caller;
    if (rule->cfa_register >= REGISTER_COUNT ||
        (walk->registers.known | walk->arch->callee_saved) >> rule->cfa_register & 1)
        return UNWIND_FAILED;
    walk->registers.known |= 1U << rule->cfa_register;
    if (!apply_checked(walk, rule, &caller))
        return UNWIND_FAILED;
    unwind_current(walk)->guessed = true;
    unwind_trust_until(walk, walk->time);
    return unwind_return_to(walk, &caller);
}

static enum unwind_step step_by_runtime(struct unwind_walk *walk)
{
    enum unwind_step result = walk->hooks.leave_stack
                                  ? walk->hooks.leave_stack(walk->hooks.context, walk)
                                  : UNWIND_DECLINED;
    return result == UNWIND_DECLINED ? UNWIND_FAILED : result;
}

static enum unwind_step step_by_table(struct unwind_walk *walk, const struct frame_rule *table_rule)
{
    if (table_rule->type == RULE_ROOT) {
        unwind_current(walk)->address += table_rule->is_planted;
        return UNWIND_ROOT;
    }
    if (table_rule->type != RULE_OFFSETS)
        return table_rule->type == RULE_SWITCH ? step_by_runtime(walk)
                                               : step_intricately(walk, table_rule);
    if (step_in_place(walk, table_rule) == UNWIND_CALLER)
        return walk->registers.pc ? UNWIND_CALLER : UNWIND_ROOT;
    /* Checking a caller makes new sites, which may move this one. */
    struct frame_rule rule = *table_rule;
    return step_by_scratch_register(walk, &rule);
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

static bool leads_to_root(const struct unwind_walk *walk, const struct registers *caller,
                          bool *ran_out)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct unwind_frame));
    struct unwind_walk trial = *walk;
    trial.frames = frames;
    trial.words = NULL;
    trial.memo = NULL;
    unwind_return_to(&trial, caller);
    bool is_whole = walk_frames(&trial, false);
    *ran_out |= trial.ran_out;
    return is_whole;
}

/* Whether the call before the return address went straight to `callee`. */
static bool has_called(const struct unwind_walk *walk, uint64_t return_address, uint64_t callee)
{
    uint8_t call[ARCH_LONGEST_CALL];
    site_read_call(walk->space, return_address, call);
    return walk->arch->call_target(call, return_address) == callee;
}

/* The first word on the stack that follows a call, of `callee` unless that is 0, and leads to the
 * root. */
static bool scan_for(struct unwind_walk *walk, uint64_t callee, struct registers *caller)
{
    struct frame_rule rule = walk->arch->entry_rule;
    rule.return_register = NO_REGISTER;
    rule.return_offset = -(int)sizeof(uint64_t);
    rule.cfa_is_loose = walk->arch->frame_pointer_rule.cfa_is_loose;
    bool ran_out = false;
    for (int word = 1, trials = 0; word <= MAX_SCANNED_WORDS && trials < MAX_SCAN_TRIALS; word++) {
        rule.cfa_offset = word * (int)sizeof(uint64_t);
        if (!unwind_apply_rule(walk, &rule, caller))
            return false;
        if (!unwind_follows_call(walk, caller->pc) ||
            (callee && !has_called(walk, caller->pc, callee)))
            continue;
        if (leads_to_root(walk, caller, &ran_out))
            return true;
        trials++;
    }
    walk->ran_out |= ran_out;
    return false;
}

/* The last resort. Earlier calls have left return addresses too, so one that fits goes first. */
static bool scan(struct unwind_walk *walk, struct registers *caller)
{
    const struct unwind_frame *frame = unwind_current(walk);
    struct elf_image *elf = elf_image_of(frame->image);
    uint64_t offset = elf ? frame->address - elf_image_function_start(elf, frame->address) : 0;
    struct unwind_walk trial = *walk;
    if (offset && scan_for(&trial, frame->pc - walk->is_return - offset, caller)) {
        walk->high_end = trial.high_end;
        return true;
    }
    return scan_for(walk, 0, caller);
}

static enum unwind_step step_by_guess(struct unwind_walk *walk, const struct frame_rule *traced,
                                      bool may_scan)
{
    struct registers caller;
    if (!apply_checked(walk, traced, &caller) &&
        (walk->ran_out || !apply_checked(walk, &walk->arch->frame_pointer_rule, &caller)) &&
        !(may_scan && (code_of(unwind_current(walk)->image) || !walk->ran_out) &&
          scan(walk, &caller)))
        return UNWIND_FAILED;
    unwind_current(walk)->guessed = true;
    return unwind_return_to(walk, &caller);
}

/*
 * A table may need what no sample has: a word below the stack pointer, or a register that a guess
 * has lost. If the registers were lacking from the start, see unwind/frame_search.h.
 */
static enum unwind_step step_despite_table(struct unwind_walk *walk)
{
    bool is_excused =
        walk->frames->len == 1 && walk->registers.known >> walk->arch->frame_pointer & 1;
    FOR_EACH_IN (walk->frames, struct unwind_frame, frame)
        is_excused |= frame->guessed;
    struct registers caller;
    if (!is_excused || walk->ran_out || !scan(walk, &caller))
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
    if (site->origin == SITE_TABLE || site->origin == SITE_DESCRIBED) {
        may_scan &= site->rule.type != RULE_SWITCH;
        enum unwind_step result = step_by_table(walk, &site->rule);
        return result == UNWIND_FAILED && may_scan ? step_despite_table(walk) : result;
    }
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
