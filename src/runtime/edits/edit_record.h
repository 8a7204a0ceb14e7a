/*
 * What `patch` leaves in a process for each edit: one mapping, known by its name, that holds the
 * detours and all that it takes to undo the edit or to unwind through it. It is the only state.
 */
#pragma once

#include "base/auto.h"
#include "disasm/disasm.h"
#include "target/maps.h"
#include "target/target.h"

#define EDIT_RECORD_NAME "jitscope-edit"
/* What the tiers of edited code end in. */
#define EDIT_TIER_EDITED ", edited"
#define EDIT_TIER_DETOUR ", detour"

enum {
    EDIT_DETOURS_OFFSET = 64 /* in the mapping */
};

/* From `address` on, the frame is as it is before the original's instruction at `origin`. */
struct edit_origin {
    uint64_t address, origin;
};

struct edit_record {
    uint64_t start, end; /* of the mapping */
    uint64_t time;       /* when it was applied; it tells one record from the next in its place */
    uint64_t address;    /* of the function */
    uint64_t barrier;    /* an instruction that every call reaches early, and nothing pins; or 0 */
    char *name, *linkage_name, *file; /* of the function; "" if not known */

    GByteArray *original, *edited; /* the whole function */
    GByteArray *detours;
    GArray *changes; /* of struct disasm_range: where those two differ, ascending; never empty */
    GArray *origins; /* ascending; they cover the changes and the detours */
};

struct edit_record *edit_record_create(void);
void edit_record_destroy(struct edit_record *record);

/* The content of its mapping. Write the first EDIT_DETOURS_OFFSET bytes last. */
GByteArray *edit_record_encode(const struct edit_record *record);

bool edit_record_is_in(const struct map_entry *entry);

/* NULL if it is not there yet, is damaged, or is in a version that we do not know. */
struct edit_record *edit_record_read(const struct target *target, uint64_t start, uint64_t end);

/* Those in force, in an array that owns them. */
GPtrArray *edit_records_list(const struct target *target);

/* Whether its mapping is still there, and the function still has the edited bytes. */
bool edit_record_is_in_force(const struct edit_record *record, const struct target *target);

/* Copies the changed ranges of one of its two versions into a copy of the function. */
void edit_record_overlay(const struct edit_record *record, const GByteArray *version,
                         uint8_t *function);

static inline const struct disasm_range *edit_record_change(const struct edit_record *record,
                                                            size_t index)
{
    return &g_array_index(record->changes, struct disasm_range, index);
}

static inline bool edit_record_has_detour_at(const struct edit_record *record, uint64_t address)
{
    return address - (record->start + EDIT_DETOURS_OFFSET) < record->detours->len;
}

/* The address in the original that stands for one in the edited function or its detours. */
uint64_t edit_record_origin(const struct edit_record *record, uint64_t address);

DEFINE_AUTO(edit_record, edit_record_destroy)
