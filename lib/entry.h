/* A function's description as the registry stores it: a load entry and its sections. */
#pragma once

#include <jitscope/jit.h>
#include <jitscope/registry.h>

#include "buffer.h"
#include "eh_frame.h"

/* Checks it and writes its entry, with no sequence or time yet. 0 or a negative errno value. */
int entry_build(struct buffer *out, const struct jitscope_code_desc *given, struct refusal *why);

static inline size_t entry_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* The content of a section, or NULL. `size` may be NULL. */
void *entry_section(const struct jitscope_entry *entry, enum jitscope_section_kind kind,
                    size_t *size);

static inline struct eh_frame_record *entry_eh_frame(const struct jitscope_entry *entry)
{
    return entry_section(entry, JITSCOPE_SECTION_EH_FRAME, NULL);
}

/* The FDE that covers `address`, or NULL. */
const struct eh_frame_record *entry_find_fde(const struct jitscope_entry *entry, uint64_t address);

/* Changes the address of the code, in the unwind rules too. */
void entry_move(struct jitscope_entry *entry, uint64_t address);
