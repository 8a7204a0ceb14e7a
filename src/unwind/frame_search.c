#include "unwind/frame_search.h"

#include "arch/instruction.h"
#include "code/elf/image.h"
#include "unwind/site.h"

enum {
    LARGEST_FRAME = 256 << 10,
    MAX_TRIALS = 64
};

/* From the most likely. */
enum fit {
    CALLS_IT,
    MAY_CALL_IT,
    CALLS_ANOTHER, /* which may have jumped to it */
};

/* Where the frame's function starts in the process. */
static uint64_t function_start(const struct unwind_frame *frame, bool is_return)
{
    struct elf_image *elf = elf_image_of(frame->image);
    uint64_t start =
        elf ? elf_image_function_start(elf, frame->address) : code_of(frame->image)->address;
    return frame->pc - is_return - (frame->address - start);
}

static bool is_plt_stub(const struct unwind_walk *walk, uint64_t address)
{
    uint8_t bytes[32];
    size_t size =
        memory_read(address_space_instructions(walk->space), address, bytes, sizeof bytes);
    return walk->arch->plt_slot(bytes, size, address);
}

/* Judges the call that precedes a return address. */
static enum fit fit_of_call(const struct unwind_walk *walk, uint64_t address, uint64_t callee)
{
    uint8_t bytes[ARCH_LONGEST_CALL] = {0};
    memory_read(address_space_instructions(walk->space), address - sizeof bytes, bytes,
                sizeof bytes);
    for (size_t length = 1; length <= sizeof bytes; length++) {
        struct instruction call;
        if (!walk->arch->instruction_set->decode(bytes + sizeof bytes - length, length,
                                                 address - length, &call) ||
            call.length != length || call.flow != FLOW_CALL)
            continue;
        const struct instruction_operand *target = instruction_operand(&call, OPERAND_TARGET);
        if (target && target->value == callee)
            return CALLS_IT;
        if (target && !is_plt_stub(walk, target->value))
            return CALLS_ANOTHER;
    }
    return MAY_CALL_IT;
}

static bool search(const struct unwind_walk *start, uint64_t callee, enum fit fit, GArray *frames)
{
    uint64_t bottom = unwind_current(start)->sp;
    const struct frame_rule *rule = &start->arch->frame_pointer_rule;
    int trials = 0;
    for (uint64_t record = bottom; record - bottom < LARGEST_FRAME && trials < MAX_TRIALS;
         record += sizeof record) {
        struct unwind_walk walk = *start;
        uint64_t caller;
        if (!unwind_read(&walk, record + rule->cfa_offset + rule->return_offset, &caller))
            break;
        caller = arch_code_address(walk.arch, caller);
        if (!unwind_follows_call(&walk, caller) || fit_of_call(&walk, caller, callee) != fit)
            continue;
        trials++;
        walk.frames = g_array_set_size(frames, 0);
        registers_set(&walk.registers, walk.arch->frame_pointer, record);
        if (unwind_stack(&walk))
            return true;
    }
    return false;
}

/* Adds the frame of the function that a direct call before `caller` went to. */
static void add_callee(struct unwind_walk *walk, uint64_t caller, uint64_t sp)
{
    uint8_t bytes[ARCH_LONGEST_CALL] = {0};
    memory_read(address_space_instructions(walk->space), caller - sizeof bytes, bytes,
                sizeof bytes);
    uint64_t callee = walk->arch->call_target(bytes, caller);
    struct place place;
    if (callee && site_locate(walk, callee, &place))
        g_array_append_val(walk->frames, ((struct unwind_frame){place.image, place.address, callee,
                                                                sp, .guessed = true}));
}

/*
 * A function that calls nothing leaves its return address in a link register, which /proc does not
 * show. The nearest frame record is then its caller's, and the call before that names the caller.
 */
static bool search_past_leaf(const struct unwind_walk *start)
{
    uint64_t bottom = unwind_current(start)->sp;
    unwind_current(start)->guessed = true;
    int trials = 0;
    for (uint64_t record = bottom; record - bottom < LARGEST_FRAME && trials < MAX_TRIALS;
         record += sizeof record) {
        struct unwind_walk walk = *start;
        struct registers caller;
        registers_set(&walk.registers, walk.arch->frame_pointer, record);
        if (!unwind_apply_rule(&walk, &walk.arch->frame_pointer_rule, &caller))
            break;
        if (!unwind_follows_call(&walk, caller.pc))
            continue;
        trials++;
        add_callee(&walk, caller.pc, bottom);
        unwind_return_to(&walk, &caller);
        if (unwind_stack(&walk))
            return true;
        g_array_set_size(walk.frames, 1);
    }
    return false;
}

static bool lacks_link_register(const struct unwind_walk *start)
{
    struct unwind_walk walk = *start;
    uint8_t link = walk.arch->entry_rule.return_register;
    return link != NO_REGISTER && walk.frames->len == 1 &&
           site_of_frame(&walk)->rule.return_register == link;
}

bool frame_search_unwind(const struct unwind_walk *start)
{
    size_t known = start->frames->len;
    if (known == 0)
        return false;
    if (lacks_link_register(start))
        return search_past_leaf(start);
    uint64_t callee = function_start(unwind_current(start), known > 1);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct unwind_frame));
    bool is_found = false;
    for (enum fit fit = CALLS_IT; !is_found && fit <= CALLS_ANOTHER; fit++)
        is_found = search(start, callee, fit, frames);
    if (!is_found || frames->len < known)
        return false;
    g_array_index(frames, struct unwind_frame, known - 1).guessed = true;
    g_array_append_vals(g_array_set_size(start->frames, 0), frames->data, frames->len);
    return true;
}
