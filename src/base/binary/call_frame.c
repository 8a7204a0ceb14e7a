#include "base/binary/call_frame.h"

#include "base/binary/dwarf_numbers.h"

uint64_t eh_read_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_u16(cursor);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t eh_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
    uint64_t number = eh_read_number(cursor, encoding);
    uint8_t base = encoding & 0x70;
    if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)
        cursor_fail(cursor);
    return number && base == DW_EH_PE_pcrel ? address + number : number;
}

/*
 * A letter for each operand: c the column, r the source, e an expression, and for the number u or s
 * an unsigned or signed LEB128, or its size in bytes.
 */
static const char *const operands_of[DW_CFA_advance_loc] = {
    [DW_CFA_nop] = "",
    [DW_CFA_set_loc] = "8",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "cu",
    [DW_CFA_restore_extended] = "c",
    [DW_CFA_undefined] = "c",
    [DW_CFA_same_value] = "c",
    [DW_CFA_register] = "cr",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "ru",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "u",
    [DW_CFA_def_cfa_expression] = "e",
    [DW_CFA_expression] = "ce",
    [DW_CFA_offset_extended_sf] = "cs",
    [DW_CFA_def_cfa_sf] = "rs",
    [DW_CFA_def_cfa_offset_sf] = "s",
    [DW_CFA_val_offset] = "cu",
    [DW_CFA_val_offset_sf] = "cs",
    [DW_CFA_val_expression] = "ce",
    [DW_CFA_AARCH64_negate_ra_state] = "",
    [DW_CFA_GNU_args_size] = "u",
    [DW_CFA_GNU_negative_offset_extended] = "cu",
};

static void read_operand(struct cursor *program, char letter, struct cfa_operation *operation)
{
    if (letter == 'c')
        operation->column = cursor_uleb(program);
    else if (letter == 'r')
        operation->source = cursor_uleb(program);
    else if (letter == 'e')
        cursor_bytes(program, cursor_uleb(program));
    else if (letter == 'u')
        operation->number = cursor_uleb(program);
    else if (letter == 's')
        operation->number = cursor_sleb(program);
    else
        operation->number = cursor_unsigned(program, letter - '0');
}

static uint8_t usual_form(uint8_t opcode)
{
    if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
        return DW_CFA_advance_loc;
    if (opcode == DW_CFA_offset_extended)
        return DW_CFA_offset;
    return opcode == DW_CFA_restore_extended ? DW_CFA_restore : opcode;
}

struct cfa_operation cfa_read_operation(struct cursor *program)
{
    uint8_t byte = cursor_u8(program), high = byte & 0xc0, low = byte & 0x3f;
    if (high == DW_CFA_advance_loc)
        return (struct cfa_operation){high, .number = low};
    if (high == DW_CFA_offset)
        return (struct cfa_operation){high, .column = low, .number = cursor_uleb(program)};
    if (high == DW_CFA_restore)
        return (struct cfa_operation){high, .column = low};

    struct cfa_operation operation = {.opcode = usual_form(low)};
    if (!operands_of[low])
        cursor_fail(program);
    for (const char *letter = operands_of[low]; letter && *letter; letter++)
        read_operand(program, *letter, &operation);
    return operation;
}
