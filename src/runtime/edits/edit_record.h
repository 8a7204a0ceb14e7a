/*
 * What `patch` leaves in a process for each edit: one mapping, known by its name, that holds the
 * detours and all that it takes to undo the edit or to unwind through it. It is the only state.
 */
#pragma once

#include "arch/counting.h"
#include "base/auto.h"
#include "code/elf/parts.h"
#include "code/source_table.h"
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
    uint64_t address;
    uint64_t origin : 48;
    uint64_t stack_shift : 14;   /* but the stack pointer is lower by this */
    uint64_t is_exact : 1;       /* a thread at `address` may as well go on at `origin` */
    uint64_t is_instruction : 1; /* and the other way round: this is that instruction's copy */
};

struct edit_record {
    uint64_t start, end; /* of the mapping */
    uint64_t time;       /* when it was applied; it tells one record from the next in its place */
    uint64_t address;    /* of the function */
    uint64_t barrier;    /* an instruction that every call reaches early, and nothing pins; or 0 */
    char *name, *linkage_name, *file; /* of the function; "" if not known */
    bool only_counts;                 /* its changes are jumps to a copy that has probes */

    GByteArray *original, *edited; /* the whole function */
    GByteArray *detours;
    GArray *changes; /* of struct disasm_range: where those two differ, ascending; never empty */
    GArray *origins; /* ascending; they cover the changes and the detours */
};

/* An empty one for that function. */
struct edit_record *edit_record_create(uint64_t address, const struct function_name *function);
void edit_record_destroy(struct edit_record *record);

/* Appends origins for the inside of a probe that starts at the last one. */
void edit_record_add_probe(struct edit_record *record, const struct counter_probe *probe);
void edit_record_sort_origins(struct edit_record *record);

/* The content of its mapping. Write the first EDIT_DETOURS_OFFSET bytes last. */
GByteArray *edit_record_encode(const struct edit_record *record);

bool edit_record_is_in(const struct map_entry *entry);

/* Whether its mapping is still there. */
bool edit_record_is_mapped(const struct edit_record *record, const struct target *target);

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

/* Empty for NULL. */
static inline struct extent edit_record_mapping(const struct edit_record *record)
{
    return record ? (struct extent){record->start, record->end} : (struct extent){0};
}

static inline bool edit_record_has_detour_at(const struct edit_record *record, uint64_t address)
{
    return address - (record->start + EDIT_DETOURS_OFFSET) < record->detours->len;
}

/* What stands for an address in the edited function or its detours. */
struct edit_origin edit_record_origin(const struct edit_record *record, uint64_t address);

DEFINE_AUTO(edit_record, edit_record_destroy)
