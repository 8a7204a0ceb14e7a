/*
 * Probes that count in a live process, and need no help from it.
 *
 * An atomic increment is too slow for a hot loop, so where it can, each thread counts in a *lane*
 * of its own: the part of a vast, sparse table that its thread pointer selects.
 */
#pragma once

#include "arch/instruction.h"

enum {
    COUNTER_LANE_SIZE = 512 << 10,
    COUNTER_PROBE_MAX_SIZE = 80,
};

struct counter_place {
    uint64_t table;
    uint32_t offset; /* in each lane */
    bool has_lanes;  /* else all threads count in the first, atomically */
};

/* What a probe may destroy where it stands. */
struct scratch_state {
    uint32_t registers; /* by DWARF numbers */
    bool has_flags;
};

/* It runs at any address. */
struct counter_probe {
    uint8_t bytes[COUNTER_PROBE_MAX_SIZE], size;
    /* From each offset on, it has the stack pointer lower by `depth`. */
    struct {
        uint8_t offset, depth;
    } shifts[8];
    uint8_t shift_count;
};

struct arch_counting {
    uint64_t lanes_size; /* of a table with lanes; 0 if there are none */
    uint64_t lanes_address;
    uint8_t thread_pointer_word; /* of NT_PRSTATUS. The word that it points at holds the same. */

    struct counter_probe (*make_probe)(struct counter_place place, struct scratch_state scratch);
    /*
     * NULL if probes have no use for it. Sets the registers that an instruction may read, and those
     * that it surely sets anew.
     */
    void (*find_uses)(const uint8_t *bytes, size_t size, uint32_t *read, uint32_t *replaced);
};

extern const struct arch_counting x86_64_counting, aarch64_counting;

/* For the processor that we run on. */
const struct arch_counting *arch_counting(void);

/* Before the first instruction of `code`. From `watched` bytes on, a runtime may read any register.
 */
struct scratch_state counting_find_scratch(const uint8_t *code, size_t size, size_t watched);

/* For the ports. */
void counter_probe_append(struct counter_probe *probe, const void *bytes, size_t size);
void counter_probe_shift(struct counter_probe *probe, int growth);
