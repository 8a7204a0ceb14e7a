/* The parts of a function's code that a change writes. */
#pragma once

#include "runtime/edits/edit_record.h"

/*
 * Cuts what differs between two versions of the function into an ascending array of struct
 * disasm_range, so that control can enter each only at its start, in both versions. The records say
 * where to look, since a runtime may rewrite the rest whenever it likes; either may be NULL.
 */
GArray *pieces_find(const struct edit_record *outgoing, const struct edit_record *incoming,
                    const uint8_t *live, const uint8_t *wanted);
