/*
 * One entry of an unwind table, for libdw to run. libdw makes room for every register up to the
 * highest that it meets, so one damaged number can cost it gigabytes. It is therefore never given
 * a table as we found it, only a checked copy of the entry that is wanted. It takes that only
 * inside an ELF file, but making one is a fraction of the code that would run the program and
 * decode its expressions.
 */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"
#include "code/cfi/eh_frame.h"

/* NULL if the entry is damaged, or has an operation that we do not know. */
struct cfi_entry *cfi_entry_create(const struct eh_entry *entry, const struct arch *arch);
/* Accepts NULL. */
void cfi_entry_destroy(struct cfi_entry *entry);

/* NULL if its program makes no sense. The row lasts as long as the entry; free() it. */
Dwarf_Frame *cfi_entry_row(struct cfi_entry *entry, uint64_t address);
