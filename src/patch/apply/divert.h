/*
 * Puts in and takes out a record that only counts. Its copy does what the original does, so no
 * thread need leave the function first: one that stands in it is moved across. Both versions are
 * valid at every instant, and a kill at worst leaves the copy mapped.
 */
#pragma once

#include "patch/apply/guard.h"
#include "patch/apply/hold.h"
#include "runtime/edits/edit_record.h"

/*
 * Both append to `places`, an array of uint64_t, where each thread stood in the counted code: after
 * the first, and before the second. GUARD_AGAIN means that a thread is in the way for now.
 */
enum guard_result divert_insert(struct hold *hold, struct edit_record *record, GArray *places,
                                GError **error);
/* The code may be gone by now, and so may the record. */
enum guard_result divert_remove(struct hold *hold, const struct edit_record *record, GArray *places,
                                GError **error);
