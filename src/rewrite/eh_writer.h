/* Writes entries of .eh_frame anew, for code that has moved. */
#pragma once

#include "code/cfi/eh_frame.h"

/* Writes a section that is to lie at `address`, within 2 GiB of all that it refers to. */
struct eh_writer *eh_writer_create(uint64_t address);
void eh_writer_destroy(struct eh_writer *writer);
void eh_writer_add(struct eh_writer *writer, const struct eh_entry *entry);

/* Appends the section, with its terminator. */
void eh_writer_put_frames(const struct eh_writer *writer, GByteArray *bytes);
/* Appends the matching .eh_frame_hdr, which is to lie at `address`. */
void eh_writer_put_index(struct eh_writer *writer, uint64_t address, GByteArray *bytes);

DEFINE_AUTO(eh_writer, eh_writer_destroy)
