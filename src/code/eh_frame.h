/* The entries of an .eh_frame section, taken apart. Their programs are left to others to run. */
#pragma once

#include <glib.h>

#include "base/auto.h"
#include "base/cursor.h"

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

struct eh_frame {
    GArray *entries; /* ascending */
    GHashTable *commons;
    size_t unreadable; /* entries that were left out */
    bool is_cut;       /* the last of those runs past the end */
};

/* `address` is where the bytes lie for their pc-relative values. They must outlive the result. */
struct eh_frame *eh_frame_parse(const uint8_t *bytes, size_t size, uint64_t address);
void eh_frame_destroy(struct eh_frame *frame);

/*
 * Whether every whole entry can be read, and names only registers that a processor could have.
 * libdw makes room for every register up to the highest, so one damaged number can cost it
 * gigabytes.
 */
bool eh_frame_is_sound(const uint8_t *bytes, size_t size, uint64_t address);

/* Reads a DW_EH_PE_* value that lies at `address`. A null pointer stays 0 whatever its base. */
uint64_t eh_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address);

DEFINE_AUTO(eh_frame, eh_frame_destroy)
