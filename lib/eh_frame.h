/*
 * A function's unwind rules are kept as .eh_frame in a plain form: every pointer is absolute and
 * takes 8 bytes, so the bytes mean the same wherever they are copied. Records are padded to 8
 * bytes, the first is a CIE, the second an FDE, and a zero word ends them.
 *
 * The functions that append one expect `out` to be aligned, and return 0 or a negative errno value.
 */
#pragma once

#include <jitscope/jit.h>
#include <stdbool.h>

#include "base/binary/call_frame.h"
#include "buffer.h"
#include "refusal.h"

/* How a record starts in the plain form. The last two fields exist only in an FDE. */
struct eh_frame_record {
    uint32_t length;
    uint32_t cie_distance; /* 0 in a CIE */
    uint64_t start;
    uint64_t size;
} __attribute__((may_alias));

static inline struct eh_frame_record *eh_frame_next(const struct eh_frame_record *record)
{
    return (struct eh_frame_record *)((char *)record + sizeof record->length + record->length);
}

/* Checks desc->eh_frame and appends the part that describes desc->code. */
int eh_frame_copy(struct buffer *out, const struct jitscope_code_desc *desc);

/* Appends what desc->frame_steps say. */
int eh_frame_from_steps(struct buffer *out, const struct jitscope_code_desc *desc,
                        struct refusal *why);

/* Reads a pointer from any .eh_frame in this process. An indirect one is not followed. */
static inline uint64_t eh_frame_read_pointer(struct cursor *cursor, uint8_t encoding)
{
    return eh_read_pointer(cursor, encoding, (uintptr_t)cursor->next);
}

/* Starts a record, with its length left open. `cie` is the offset in `out` of an FDE's CIE. */
static inline size_t eh_frame_begin_cie(struct buffer *out)
{
    size_t start = out->size;
    buffer_put_unsigned(out, 0, 8);
    return start;
}

static inline size_t eh_frame_begin_fde(struct buffer *out, size_t cie, uint64_t code,
                                        uint64_t code_size)
{
    size_t start = out->size;
    struct eh_frame_record fde = {0, start + sizeof fde.length - cie, code, code_size};
    buffer_put(out, &fde, sizeof fde);
    return start;
}

static inline void eh_frame_end_record(struct buffer *out, size_t start)
{
    buffer_align(out);
    buffer_close_length(out, start);
}
