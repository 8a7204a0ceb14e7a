/* The entries of .eh_frame or .debug_frame, taken apart. Their programs are for others to run. */
#pragma once

#include <glib.h>

#include "base/auto.h"
#include "base/binary/cursor.h"

/* What entries share: a CIE. */
struct eh_common {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint64_t personality; /* 0: none */
    bool personality_is_indirect;
    uint8_t address_encoding, table_encoding;
    bool has_augmentation;
    char marks[4]; /* augmentation letters that carry no data, such as S for a signal frame */
    struct cursor program;
};

/* An FDE. Its programs point into the bytes that were parsed. */
struct eh_entry {
    const struct eh_common *common;
    uint64_t start, end;
    uint64_t exception_table; /* the address of its LSDA, or 0 */
    struct cursor program;
};

struct eh_section {
    struct cursor bytes; /* failed if they could not be had */
    uint64_t address;    /* where they lie, for their pc-relative values */
    bool is_debug_frame;
};

struct eh_frame {
    GArray *entries; /* ascending */
    GHashTable *commons;
    size_t unreadable; /* entries that were left out */
};

/* The section's bytes must outlive the result. */
struct eh_frame *eh_frame_parse(struct eh_section section);
void eh_frame_destroy(struct eh_frame *frame);

/* The entry that covers the address, or NULL. */
const struct eh_entry *eh_frame_find(const struct eh_frame *frame, uint64_t address);

/* Reads only the entry that lies at an address, and its `common`. False if either is damaged. */
bool eh_frame_read_entry(struct eh_section section, uint64_t address, struct eh_common *common,
                         struct eh_entry *entry);

/* Writes a CIE up to its augmentation data, with a length that is still to be set. */
void eh_common_put_head(GByteArray *bytes, const struct eh_common *common, const char *letters);

/* .eh_frame_hdr: where .eh_frame is, and its entries in the order of their code. */
struct eh_index {
    uint64_t address, frames_address;
    struct cursor rows; /* none unless they are whole, and in the encoding that linkers write */
};

struct eh_index eh_index_read(struct eh_section section);

/* Where the last entry lies whose code starts at or before the address, or 0. */
uint64_t eh_index_search(const struct eh_index *index, uint64_t address);

DEFINE_AUTO(eh_frame, eh_frame_destroy)
