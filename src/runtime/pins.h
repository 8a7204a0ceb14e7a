/*
 * What a runtime depends on in one function, for whoever would change its bytes. Whatever no pin
 * covers may be overwritten or run elsewhere, so long as control can still arrive at each entry.
 */
#pragma once

#include "disasm/disasm.h"
#include "runtime/runtime.h"

enum pin_kind {
    PIN_FIXED,    /* these instructions must stay where they are, as they are */
    PIN_CHANGING, /* likewise, and the runtime rewrites them, so they differ from run to run */
    PIN_DATA,     /* likewise, and they are not instructions */
    PIN_ENTRY,    /* control arrives at this offset by a way that no branch shows; it has no size */
    PIN_SYMBOL,   /* free to move, but the address in these bytes differs from run to run */
};

/* What fixed instructions are for, where that lets an edit do more than keep them. */
enum pin_role {
    PIN_ROLE_NONE,
    PIN_ROLE_IMPLICIT_CHECK, /* the runtime knows only its address, and that it may fault */
    PIN_ROLE_POLL,
    PIN_ROLE_STACK_CHECK,
};

struct pin {
    uint32_t offset, size;
    enum pin_kind kind;
    const char *reason; /* a printable noun: "safepoint poll" */
    enum pin_role role;
};

struct pins {
    const struct arch *arch;
    uint64_t address;
    GBytes *bytes;

    GArray *list;        /* of struct pin, by ascending offset; they may overlap */
    const char *refusal; /* if set, the list is incomplete, and this clause says why */
    const char *advice;  /* how to get the same code in each run, as ", and ..."; or NULL */
    bool is_superseded;  /* the runtime no longer sends calls here */
    bool may_move; /* the runtime may copy it to another address, with whatever we wrote into it */
    /* Otherwise an indirect jump whose table was not found may lead to any instruction. */
    bool knows_entries;
    bool keeps_callee_saved;     /* its callers expect what the C calling convention promises */
    uint32_t reserved_registers; /* that nothing new may write, by their DWARF numbers */

    GStringChunk *strings;
};

/*
 * Asks the adapters, and adds what holds everywhere: calls, system calls, landing instructions and
 * the targets of jump tables. `bytes` are the code's, free of our own changes. Native code has the
 * kind CODE_NATIVE and its address in the process. Without a process, only the notes are consulted.
 */
struct pins *pins_find(struct runtime_process *process, const struct arch *arch,
                       const struct code *code, GBytes *bytes);
void pins_destroy(struct pins *pins);

static inline const struct pin *pins_get(const struct pins *pins, size_t index)
{
    return &g_array_index(pins->list, struct pin, index);
}

static inline bool pin_holds_bytes(const struct pin *pin)
{
    return pin->kind <= PIN_DATA;
}

/* The function, decoded with what its pins say of data and entries. The pins must outlive it. */
struct disasm *pins_disassemble(const struct pins *pins);

/* For adapters. What lies outside the code is dropped. */
void pins_add(struct pins *pins, enum pin_kind kind, uint64_t address, uint64_t size,
              const char *reason);
void pins_add_role(struct pins *pins, enum pin_role role, uint64_t address, uint64_t size);
/* False if there is no instruction at the address. */
bool pins_decode(const struct pins *pins, uint64_t address, struct instruction *instruction);
void pins_refuse(struct pins *pins, const char *format, ...) G_GNUC_PRINTF(2, 3);

DEFINE_AUTO(pins, pins_destroy)
