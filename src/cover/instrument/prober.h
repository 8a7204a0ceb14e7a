/* What instrumenting needs to know of a processor, beyond moving its instructions. */
#pragma once

#include <elf.h>

#include "rewrite/assembly.h"

/* Where an indirect jump gets its destination. */
struct jump_source {
    bool is_sum;    /* as of a table's address and one of its 32-bit entries */
    uint64_t table; /* or 0 */
    uint64_t load;  /* the instruction that reads an entry for this jump and nothing else; or 0 */
};

struct prober {
    uint64_t segment_alignment;
    int64_t fork_calls[3]; /* the numbers of the system calls that can make a process */

    uint8_t landing[4]; /* an instruction on which any indirect branch may land, and no more */

    /* Whether an instruction uses what the probes keep for themselves. May be NULL. */
    bool (*conflicts)(const struct instruction *instruction, const uint8_t *bytes);

    /* `code` is a run of instructions that ends in an indirect jump. */
    struct jump_source (*trace_jump)(const uint8_t *code, size_t size, uint64_t address);
    /* Appends such a `load`, with another number added to its registers. */
    void (*redirect_load)(struct assembly *assembly, const uint8_t *bytes, size_t length,
                          struct referent displacement);

    /*
     * In the place of those, where every instruction has room for a jump. `code` is a function up
     * to an indirect jump. Appends where a table may send that, or returns false if it cannot tell.
     * Sets `*table` to the address of the table, or 0.
     */
    bool (*list_cases)(struct memory memory, const uint8_t *code, size_t size, uint64_t address,
                       GArray *cases, uint64_t *table);

    /* Probes. They keep every register, the stack, and the flags if those are live. */
    void (*mark)(struct assembly *assembly, struct referent byte);
    void (*count)(struct assembly *assembly, struct referent counter, bool are_flags_live);

    /* The rest run between functions, where the flags and what lies below the stack are free. */

    /* Goes to `stranger` unless the thread owns its struct probe_lane. */
    void (*check_lane)(struct assembly *assembly, struct referent lane, struct referent stranger);
    /* Calls one of the ways into probe/. */
    void (*call_probe_code)(struct assembly *assembly, struct referent way);
    /* Goes to `stub` unless `slot` holds `function`. It may use what the stub may. */
    void (*check_binding)(struct assembly *assembly, uint64_t slot, uint64_t function,
                          uint64_t stub);
};

extern const struct prober x86_64_prober, aarch64_prober;

static inline const struct prober *prober_for(const struct arch *arch)
{
    return arch->elf_machine == EM_X86_64 ? &x86_64_prober : &aarch64_prober;
}
