/* Unwind tables: .eh_frame and .debug_frame, read by libdw and boiled down to compact rules. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"

/* The ELF must outlive the result. */
struct cfi *cfi_from_elf(Elf *elf, const struct arch *arch);
/* Copies a raw .eh_frame that counts as lying at `address`. NULL if it is damaged. */
struct cfi *cfi_from_eh_frame(const void *bytes, size_t size, uint64_t address,
                              const struct arch *arch);

/* Several functions may share a table. Both accept NULL. */
struct cfi *cfi_retain(struct cfi *cfi);
void cfi_release(struct cfi *cfi);

/* False if no entry covers the address. */
bool cfi_find_rule(struct cfi *cfi, uint64_t address, struct frame_rule *rule);

/* libdw's whole row, for RULE_EXPRESSION; free() it. */
Dwarf_Frame *cfi_find_row(struct cfi *cfi, uint64_t address);
