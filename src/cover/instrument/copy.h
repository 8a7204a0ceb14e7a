/* The copy of a program's functions that has the probes in it. */
#pragma once

#include "cover/instrument/plan.h"

enum function_label {
    LABEL_START,
    LABEL_FROM_OUTSIDE, /* where the jump at its old address leads */
    LABEL_FROM_STUB,    /* where calls that went through the linker's stub lead */
    LABEL_ENTRY,        /* where other moved code calls it */
    LABEL_STRANGER,
    LABEL_END,
    FUNCTION_LABEL_COUNT,
};

struct copy {
    const struct program *program;
    const struct plan *plan;
    struct assembly *assembly;
    uint32_t function_labels, block_labels;
    uint32_t start; /* the new entry point of a static program */

    /* To be defined: row 0 of the lanes, the two ways into the probe code, and the tables. */
    uint32_t lanes, probe_enter, probe_start, tables;
};

void copy_init(struct copy *copy, const struct program *program, const struct plan *plan,
               struct progress progress);
void copy_clear(struct copy *copy);

uint32_t copy_label(const struct copy *copy, const struct function *function,
                    enum function_label label);

/* After the layout: where an indirect jump, or the unwinder, is to go in the place of a step. */
uint64_t copy_landing(const struct copy *copy, const struct step *step);

/* After the layout: puts jumps to the copy at the old entries and cases, if they can reach it. */
bool copy_divert(const struct copy *copy);

/* After the layout: the program's `tables`, with their entries leading to the copy. May be empty.
 */
GBytes *copy_make_tables(const struct copy *copy);

struct copy_unwind {
    uint64_t address;
    GByteArray *bytes;    /* exception tables, then .eh_frame, then .eh_frame_hdr */
    size_t frames, index; /* offsets of the last two */
};

/* Unwind tables for the old code and the new. Set `address` first. */
void copy_make_unwind(const struct copy *copy, struct copy_unwind *unwind);
