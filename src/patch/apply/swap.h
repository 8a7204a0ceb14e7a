/*
 * Writing code takes many writes, and a kill between two lets every thread go. So first each piece
 * gets a jump to itself at its start, which the guard would take out again. Then, in one step, the
 * guard's plan becomes to write the new code, with those starts last. A thread runs only old code
 * or only new, and at worst waits at a jump for the guard.
 */
#pragma once

#include "patch/apply/guard.h"
#include "runtime/edits/edit_record.h"

struct swap {
    uint64_t address;     /* of the function */
    const GArray *pieces; /* of struct disasm_range; control enters each only at its start */
    const uint8_t *live, *wanted;     /* they must last until the guard has made the writes */
    struct extent if_undone, if_done; /* what to unmap then; either may be empty */
};

/* Maps a record and fills it in. The guard's plan is then to unmap it. */
enum guard_result swap_put_record(struct guard *guard, struct edit_record *record, GError **error);

/* Leaves the guard with the plan that finishes it; or on failure, with the one that undoes it. */
bool swap_begin(struct guard *guard, const struct swap *swap, GError **error);
