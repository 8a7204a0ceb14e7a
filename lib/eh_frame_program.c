/* libgcc aborts on call-frame instructions that it cannot run, so they are refused beforehand. */
#include "dwarf_numbers.h"
#include "eh_frame.h"
#include "machine.h"

/*
 * The operands of each instruction: a number of bytes, n for a LEB128, r for a register that the
 * unwinder will read, e for an expression. DW_CFA_set_loc is absent, as it would not survive a
 * move.
 */
static const char *const operands_of[DW_CFA_advance_loc] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "nn",
    [DW_CFA_restore_extended] = "n",
    [DW_CFA_undefined] = "n",
    [DW_CFA_same_value] = "n",
    [DW_CFA_register] = "nr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "e",
    [DW_CFA_expression] = "ne",
    [DW_CFA_offset_extended_sf] = "nn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "nn",
    [DW_CFA_val_offset_sf] = "nn",
    [DW_CFA_val_expression] = "ne",
    [DW_CFA_AARCH64_negate_ra_state] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "nn",
};

static void skip_operand(struct cursor *program, char operand)
{
    if (operand == 'n') {
        cursor_uleb(program);
    } else if (operand == 'r') {
        if (cursor_uleb(program) >= machine.general_registers)
            cursor_fail(program);
    } else if (operand == 'e') {
        cursor_bytes(program, cursor_uleb(program));
    } else {
        cursor_bytes(program, operand - '0');
    }
}

bool eh_frame_program_is_sound(struct cursor program)
{
    size_t remembered = 0;
    while (cursor_left(&program)) {
        uint8_t opcode = cursor_u8(&program);
        if ((opcode & 0xc0) == DW_CFA_offset)
            cursor_uleb(&program);
        if (opcode >= DW_CFA_advance_loc)
            continue;

        if (!operands_of[opcode] || (opcode == DW_CFA_restore_state && remembered-- == 0) ||
            (opcode == DW_CFA_AARCH64_negate_ra_state && !machine.signs_return_addresses))
            return false;
        remembered += opcode == DW_CFA_remember_state;
        for (const char *operand = operands_of[opcode]; *operand; operand++)
            skip_operand(&program, *operand);
    }
    return !program.failed;
}
