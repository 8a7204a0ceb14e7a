/*
 * What unwind tables are made of: encoded pointers, and the operations of call-frame programs.
 * libjitscope uses this too, so it must not need GLib.
 */
#pragma once

#include "base/binary/cursor.h"

/* Reads a number in the format that the low bits of a DW_EH_PE_* encoding give. */
uint64_t eh_read_number(struct cursor *cursor, uint8_t encoding);

/*
 * Reads a DW_EH_PE_* pointer that lies at `address`. A null pointer stays 0 whatever its base, and
 * an indirect one is not followed.
 */
uint64_t eh_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address);

/* Operands that it lacks are 0. */
struct cfa_operation {
    /* Of several forms, one stands for all: DW_CFA_advance_loc, DW_CFA_offset, DW_CFA_restore. */
    uint8_t opcode;
    uint64_t column; /* the register whose rule it sets */
    uint64_t source; /* a register that the unwinder will read */
    uint64_t number; /* as it is stored: not multiplied by an alignment */
};

/*
 * The cursor fails at an operation that is cut short or unknown. The address of DW_CFA_set_loc is
 * taken to be DW_EH_PE_absptr.
 */
struct cfa_operation cfa_read_operation(struct cursor *program);
