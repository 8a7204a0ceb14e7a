/*
 * Where each part of an edit goes. What has not changed stays where it is. A run of changes takes
 * the room of what it replaces if it fits there, and otherwise a jump in that room leads to a
 * detour, which runs it and jumps back. Branches into a run are then changed in their turn. A
 * detour takes along the whole loop around it, if that has no pin inside.
 */
#pragma once

#include "patch/file/file.h"
#include "patch/plan/rows.h"
#include "runtime/edits/edit_record.h"

/* A run of rows that is written anew. Control enters it from outside only at its start. */
struct region {
    uint32_t first, end;   /* rows */
    uint32_t offset, room; /* in the original */
    bool is_detoured;
    bool is_detached; /* only branches lead to it, so it takes no room there */
    uint64_t address; /* of its new code */
    uint32_t size;
};

struct layout {
    const struct patch_file *file;
    const struct pins *pins;
    const struct assembled *edited;
    const uint8_t *linked; /* its bytes, linked as if they lay at the function's address */
    GArray *rows;          /* those that are marked as detoured will be so */
    uint64_t detours;      /* where they are to start */
    bool moves_loops;

    GArray *regions;
    uint32_t *old_rows, *new_rows; /* by statement */
};

/* Fill in the first part, and zero the rest. */
bool layout_solve(struct layout *layout, GError **error);
void layout_clear(struct layout *layout);

/* Fills in the record's code, changes and origins. */
bool layout_emit(const struct layout *layout, struct edit_record *record, GError **error);

static inline struct region *layout_region(const struct layout *layout, size_t index)
{
    return &g_array_index(layout->regions, struct region, index);
}

/* For the two halves of this. */

/* Writes the row's new statement for its address, and returns the size; 0 if it does not reach. */
size_t layout_encode(const struct layout *layout, const struct row *row, uint8_t *code);
size_t layout_jump_size(const struct layout *layout);
/* Whether control can run out of the end of a region. */
bool layout_falls_out(const struct layout *layout, const struct region *region);
/* Where an offset of the edit will be. */
uint64_t layout_address_of(const struct layout *layout, uint64_t offset);
