/* The relocations of a JIT's object, which it hands over unapplied. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct gdb_jit_relocation {
    uint32_t section; /* the index of the one that it changes */
    uint64_t offset;
    uint32_t type; /* R_X86_64_PLT32 and the like */
    uint8_t size;  /* of the field; 4 for a type that we do not know */
    bool is_plain; /* the field is just the target, or with `is_relative` its distance */
    bool is_relative;
    bool may_stay_zero; /* it takes a part of an address, so no change does not show it pending */

    const char *symbol; /* "" for a section; it lives as long as the Elf */
    bool is_defined;    /* in this object, and so `value` is known */
    uint64_t value;
    int64_t addend;
};

/* All of them, as an array of struct gdb_jit_relocation. Each field lies inside its section. */
GArray *gdb_jit_relocations_read(Elf *elf);

/* A symbol's address: objects differ in whether it counts from its section. */
uint64_t gdb_jit_symbol_address(const GElf_Sym *symbol, const GElf_Shdr *section);
