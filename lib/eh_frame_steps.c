/* Turns a simple frame description into .eh_frame. */
#include "base/binary/dwarf_numbers.h"
#include "eh_frame.h"
#include "machine.h"

#define SLOT 8
#define DEPTH_LIMIT INT32_MAX
#define NOTE_LIMIT 4
#define FOLLOWED_LIMIT 32

/* A depth is a distance below the caller's stack pointer, which DWARF calls the CFA. */
struct frame {
    int64_t stack_depth;
    int64_t base_depth;
    uint16_t base; /* the register that leads to the CFA */
    /* Where the caller's registers are, by slot_of(); 0 while they are in place. */
    int32_t saved_depth[FOLLOWED_LIMIT];
};

struct writer {
    struct buffer *out;
    uint32_t offset;
    struct frame frame;
    struct frame *notes;
    size_t note_count;
};

static bool is_preserved(uint16_t reg)
{
    return machine.preserved[reg / 32] >> reg % 32 & 1;
}

/* No two preserved registers of one machine share a slot. */
static int32_t *slot_of(struct frame *frame, uint16_t reg)
{
    return &frame->saved_depth[reg % FOLLOWED_LIMIT];
}

static void advance(struct writer *writer, uint32_t offset)
{
    uint32_t distance = offset - writer->offset;
    writer->offset = offset;
    if (distance > UINT16_MAX) {
        buffer_put_byte(writer->out, DW_CFA_advance_loc4);
        buffer_put_unsigned(writer->out, distance, 4);
    } else if (distance > 0x3f) {
        buffer_put_byte(writer->out, DW_CFA_advance_loc2);
        buffer_put_unsigned(writer->out, distance, 2);
    } else if (distance) {
        buffer_put_byte(writer->out, DW_CFA_advance_loc | distance);
    }
}

static bool set_base(struct writer *writer, uint16_t reg, int64_t depth)
{
    bool same_register = reg == writer->frame.base;
    buffer_put_byte(writer->out, same_register ? DW_CFA_def_cfa_offset : DW_CFA_def_cfa);
    if (!same_register)
        buffer_put_uleb(writer->out, reg);
    buffer_put_uleb(writer->out, depth);
    writer->frame.base = reg;
    writer->frame.base_depth = depth;
    return depth >= 0 && depth <= DEPTH_LIMIT;
}

static bool has_frame_register(const struct writer *writer)
{
    return writer->frame.base != machine.stack_pointer;
}

static bool adjust_stack(struct writer *writer, int64_t change)
{
    int64_t depth = writer->frame.stack_depth -= change;
    if (depth < machine.call_push_size || depth > DEPTH_LIMIT)
        return false;
    return has_frame_register(writer) || set_base(writer, machine.stack_pointer, depth);
}

/* Only the first save of a preserved register holds the caller's value; others are spills. */
static bool save(struct writer *writer, uint16_t reg, int64_t above_stack_pointer)
{
    int64_t depth = writer->frame.stack_depth - above_stack_pointer;
    if (!is_preserved(reg) || *slot_of(&writer->frame, reg))
        return true;
    if (depth <= machine.call_push_size || depth > DEPTH_LIMIT || depth % SLOT)
        return false;
    *slot_of(&writer->frame, reg) = depth;
    if (reg > 0x3f)
        buffer_put_byte(writer->out, DW_CFA_offset_extended);
    buffer_put_byte(writer->out, reg > 0x3f ? reg : DW_CFA_offset | reg);
    buffer_put_uleb(writer->out, depth / SLOT);
    return true;
}

static bool restore(struct writer *writer, uint16_t reg)
{
    if (!is_preserved(reg) || !*slot_of(&writer->frame, reg))
        return true;
    *slot_of(&writer->frame, reg) = 0;
    if (reg > 0x3f)
        buffer_put_byte(writer->out, DW_CFA_restore_extended);
    buffer_put_byte(writer->out, reg > 0x3f ? reg : DW_CFA_restore | reg);
    return reg != writer->frame.base ||
           set_base(writer, machine.stack_pointer, writer->frame.stack_depth);
}

static bool pop(struct writer *writer, uint16_t reg)
{
    bool is_callers_value = *slot_of(&writer->frame, reg) == writer->frame.stack_depth;
    return adjust_stack(writer, SLOT) && (!is_callers_value || restore(writer, reg));
}

static bool set_frame(struct writer *writer, uint16_t reg, int64_t above_stack_pointer)
{
    bool keeps_callers_value = !is_preserved(reg) || *slot_of(&writer->frame, reg);
    return reg < machine.general_registers && keeps_callers_value &&
           set_base(writer, reg, writer->frame.stack_depth - above_stack_pointer);
}

static bool leave_frame(struct writer *writer, int64_t above_frame_register)
{
    writer->frame.stack_depth = writer->frame.base_depth;
    return has_frame_register(writer) && adjust_stack(writer, above_frame_register);
}

static bool remember(struct writer *writer)
{
    if (writer->note_count == NOTE_LIMIT)
        return false;
    writer->notes[writer->note_count++] = writer->frame;
    buffer_put_byte(writer->out, DW_CFA_remember_state);
    return true;
}

static bool recall(struct writer *writer)
{
    if (writer->note_count == 0)
        return false;
    writer->frame = writer->notes[--writer->note_count];
    buffer_put_byte(writer->out, DW_CFA_restore_state);
    return true;
}

static bool write_step(struct writer *writer, const struct jitscope_frame_step *step)
{
    advance(writer, step->offset);
    switch (step->kind) {
    case JITSCOPE_STEP_PUSH:
        return adjust_stack(writer, -SLOT) && save(writer, step->reg, 0);
    case JITSCOPE_STEP_POP:
        return pop(writer, step->reg);
    case JITSCOPE_STEP_ADJUST_STACK:
        return adjust_stack(writer, step->value);
    case JITSCOPE_STEP_SAVE:
        return save(writer, step->reg, step->value);
    case JITSCOPE_STEP_RESTORE:
        return restore(writer, step->reg);
    case JITSCOPE_STEP_SET_FRAME:
        return set_frame(writer, step->reg, step->value);
    case JITSCOPE_STEP_LEAVE_FRAME:
        return leave_frame(writer, step->value);
    case JITSCOPE_STEP_REMEMBER:
        return remember(writer);
    case JITSCOPE_STEP_RECALL:
        return recall(writer);
    case JITSCOPE_STEP_TOGGLE_SIGNING:
        buffer_put_byte(writer->out, DW_CFA_AARCH64_negate_ra_state);
        return machine.signs_return_addresses;
    default:
        return false;
    }
}

static const char *explain_failure(enum jitscope_step_kind kind)
{
    switch (kind) {
    case JITSCOPE_STEP_PUSH:
    case JITSCOPE_STEP_SAVE:
        return "the register's slot is not a multiple of 8 bytes deep, or is outside this frame";
    case JITSCOPE_STEP_POP:
    case JITSCOPE_STEP_ADJUST_STACK:
    case JITSCOPE_STEP_RESTORE:
        return "the stack pointer leaves the frame; in a prologue, value is negative";
    case JITSCOPE_STEP_SET_FRAME:
        return "reg must be a general register that has been saved, and point into the frame";
    case JITSCOPE_STEP_LEAVE_FRAME:
        return "no frame register is set, or the stack pointer leaves the frame";
    case JITSCOPE_STEP_REMEMBER:
        return "four frames are remembered already";
    case JITSCOPE_STEP_RECALL:
        return "no frame has been remembered";
    case JITSCOPE_STEP_TOGGLE_SIGNING:
        return "only AArch64 signs return addresses";
    default:
        return "kind is not a JITSCOPE_STEP_ constant";
    }
}

/* Returns why it cannot be written, or NULL. */
static const char *add_step(struct writer *writer, const struct jitscope_frame_step *step,
                            size_t code_size)
{
    if (step->offset > code_size)
        return "offset is beyond code_size";
    if (step->offset < writer->offset)
        return "offset is less than the one before";
    if (step->reg >= machine.registers)
        return "reg is not a DWARF register number of this processor";
    return write_step(writer, step) ? NULL : explain_failure(step->kind);
}

/* The frame as a call leaves it. Without an augmentation, pointers are absolute. */
static size_t write_cie(struct buffer *out)
{
    const uint8_t version = 1, no_augmentation = 0, code_alignment = 1;
    const uint8_t data_alignment = -SLOT & 0x7f;
    const uint8_t header[] = {version, no_augmentation, code_alignment, data_alignment,
                              machine.return_address};
    const uint8_t base[] = {DW_CFA_def_cfa, machine.stack_pointer, machine.call_push_size};
    const uint8_t pushed[] = {DW_CFA_offset | machine.return_address, 1};

    size_t cie = eh_frame_begin_cie(out);
    buffer_put(out, header, sizeof header);
    buffer_put(out, base, sizeof base);
    if (machine.call_push_size)
        buffer_put(out, pushed, sizeof pushed);
    eh_frame_end_record(out, cie);
    return cie;
}

int eh_frame_from_steps(struct buffer *out, const struct jitscope_code_desc *desc,
                        struct refusal *why)
{
    struct frame notes[NOTE_LIMIT];
    struct writer writer = {
        .out = out,
        .frame = {machine.call_push_size, machine.call_push_size, machine.stack_pointer, {0}},
        .notes = notes,
    };
    size_t fde = eh_frame_begin_fde(out, write_cie(out), (uintptr_t)desc->code, desc->code_size);
    for (size_t i = 0; i < desc->frame_step_count; i++) {
        const char *fault = add_step(&writer, &desc->frame_steps[i], desc->code_size);
        if (fault)
            return refuse_element(why, "frame_steps", i, fault);
    }
    eh_frame_end_record(out, fde);
    buffer_put_unsigned(out, 0, 4);
    return 0;
}
