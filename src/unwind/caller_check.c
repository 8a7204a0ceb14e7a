#include "unwind/caller_check.h"

#include "unwind/expression.h"
#include "unwind/site.h"

enum caller_verdict {
    CALLER_UNCHECKED,
    CALLER_RIGHT,
    CALLER_WRONG,
    CALLER_UNVERIFIABLE, /* the instructions do not tell */
};

/* One sample's stack may be cut short, or have a caller that we do not know yet. */
enum {
    MAX_ATTEMPTS = 16
};

struct bounded_code {
    struct memory all;
    uint64_t end;
};

/* A call that never returns may end a function. What follows it then has another frame. */
static size_t read_short_of_end(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct bounded_code *code = context;
    if (address <= code->end)
        size = MIN(size, code->end - address);
    return size ? memory_read(code->all, address, buffer, size) : 0;
}

static bool trace(const struct unwind_walk *walk, struct frame_rule *rule)
{
    const struct unwind_frame *frame = unwind_current(walk);
    const struct code *code = code_of(frame->image);
    struct bounded_code bounded = {.all = address_space_instructions(walk->space)};
    if (code && code->kind != CODE_UNKNOWN)
        bounded.end = code->address + code->size;
    struct trace_request request = {{read_short_of_end, &bounded}, .pc = frame->pc};
    return walk->arch->trace_frame(&request, rule);
}

static bool may_be_equal(const struct registers *a, const struct registers *b, unsigned number)
{
    uint64_t left = 0, right = 0;
    return !registers_get(a, number, &left) || !registers_get(b, number, &right) || left == right;
}

static bool are_one_frame(const struct arch *arch, const struct registers *a,
                          const struct registers *b)
{
    return a->pc == b->pc && may_be_equal(a, b, arch->frame_pointer) &&
           (a->sp_is_loose || b->sp_is_loose || may_be_equal(a, b, arch->stack_pointer));
}

/* Where the caller's call went, if it was a direct one; else 0. */
static uint64_t callee_of(const struct unwind_walk *walk, const struct registers *caller)
{
    uint8_t call[ARCH_LONGEST_CALL];
    site_read_call(walk->space, caller->pc, call);
    return walk->arch->call_target(call, caller->pc);
}

static bool called_this_function(const struct unwind_walk *walk, const struct registers *caller)
{
    const struct code *code = code_of(unwind_current(walk)->image);
    return code && caller && callee_of(walk, caller) == code->address;
}

/* It made no call, or called another of the JIT's functions, which may have jumped here or not. */
static bool is_doubtful(struct unwind_walk *walk, const struct registers *caller)
{
    if (!unwind_follows_call(walk, caller->pc))
        return true;
    if (!address_space_code(walk->space, caller->pc - 1))
        return false;
    const struct code *own = code_of(unwind_current(walk)->image);
    const struct code *callee = address_space_code(walk->space, callee_of(walk, caller));
    return callee && callee != own && callee->kind != CODE_STUB;
}

static enum caller_verdict compare(const struct unwind_walk *walk, const struct registers *claimed,
                                   struct frame_rule *traced)
{
    struct unwind_walk trial = *walk;
    trial.words = NULL;
    struct registers found;
    if (!trace(walk, traced))
        return CALLER_UNVERIFIABLE;
    if (!unwind_apply_rule(&trial, traced, &found))
        return CALLER_UNCHECKED;
    if (claimed && are_one_frame(walk->arch, claimed, &found))
        return CALLER_RIGHT;
    if (!unwind_follows_call(&trial, found.pc))
        return CALLER_UNCHECKED;
    if (called_this_function(walk, &found))
        return CALLER_WRONG;
    /* Tracing can err too, and end at a return address that an earlier call left. */
    return traced->assumes_tail_call || called_this_function(walk, claimed) ? CALLER_UNVERIFIABLE
                                                                            : CALLER_WRONG;
}

static struct image_site *current_site(const struct unwind_walk *walk)
{
    const struct unwind_frame *frame = unwind_current(walk);
    return image_site(frame->image, frame->address, walk->is_return);
}

/* `claimed` is NULL if the claim led to no caller. */
static enum caller_verdict check(const struct unwind_walk *walk, const struct registers *claimed)
{
    enum caller_verdict verdict = current_site(walk)->verdict;
    if (verdict != CALLER_UNCHECKED)
        return verdict;
    struct frame_rule traced;
    verdict = compare(walk, claimed, &traced);
    struct image_site *site = current_site(walk);
    if (verdict == CALLER_UNCHECKED && ++site->attempts == MAX_ATTEMPTS)
        verdict = CALLER_UNVERIFIABLE;
    if (verdict == CALLER_WRONG) {
        site->rule = traced;
        site->origin = SITE_TRACED;
    }
    return site->verdict = verdict;
}

bool caller_check_description(struct unwind_walk *walk, const struct registers *claimed)
{
    enum caller_verdict verdict = check(walk, claimed);
    struct unwind_frame *frame = unwind_current(walk);
    if (verdict == CALLER_WRONG)
        address_space_note_wrong_frame(walk->space, code_of(frame->image));
    else if (verdict != CALLER_RIGHT && claimed && is_doubtful(walk, claimed))
        frame->guessed = true;
    return verdict != CALLER_WRONG;
}

const struct image_site *caller_check_site(struct unwind_walk *walk)
{
    const struct unwind_frame *frame = unwind_current(walk);
    const struct image_site before = *current_site(walk);
    struct unwind_walk trial = *walk;
    trial.words = NULL;
    struct registers caller;
    bool has_caller = before.rule.type == RULE_EXPRESSION
                          ? expression_step(&trial, site_table(frame->image), frame->address,
                                            &caller, &(bool){false})
                          : unwind_apply_rule(&trial, &before.rule, &caller);
    if (before.origin == SITE_DESCRIBED)
        caller_check_description(&trial, has_caller ? &caller : NULL);
    else
        check(&trial, has_caller ? &caller : NULL);

    struct image_site *site = current_site(walk);
    if (site->origin == SITE_DESCRIBED && site->verdict == CALLER_RIGHT)
        site->origin = SITE_TABLE;
    if (site->origin == SITE_PRESUMED && site->verdict != CALLER_UNCHECKED)
        site->origin = SITE_VOUCHED;
    return site;
}
