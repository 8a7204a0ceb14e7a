/* Unwind tables: .eh_frame and .debug_frame, run by libdw and boiled down to compact rules. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"

/* The ELF must outlive the result. Its entries are read and checked as they are needed. */
struct cfi *cfi_from_elf(Elf *elf, const struct arch *arch);
/* Copies a raw .eh_frame that counts as lying at `address`. NULL if it is empty. */
struct cfi *cfi_from_eh_frame(const void *bytes, size_t size, uint64_t address,
                              const struct arch *arch);
/* Stands for a table whose container is damaged. It has no rules. */
struct cfi *cfi_create_damaged(void);

/* Several functions may share a table. Both accept NULL. */
struct cfi *cfi_retain(struct cfi *cfi);
void cfi_release(struct cfi *cfi);

/* False if no sound entry covers the address, or `cfi` is NULL. */
bool cfi_find_rule(struct cfi *cfi, uint64_t address, struct frame_rule *rule);

/* libdw's whole row, for RULE_EXPRESSION. It lasts until the next search; free() it. */
Dwarf_Frame *cfi_find_row(struct cfi *cfi, uint64_t address);

/* True once for a table, after the first search that damage has made fail. Accepts NULL. */
bool cfi_claim_damage(struct cfi *cfi);
