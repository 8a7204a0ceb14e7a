/*
 * What `instrument` and the code in probe/ agree on.
 *
 * Each thread counts in a lane of its own, so that counts are exact without atomic instructions
 * and threads share no cache line. A probe names a counter of lane 0, and the processor adds the
 * thread's distance from there. The lanes of all instrumented modules are equally far apart:
 *
 *     state | row 0: lane 0, lane 1, ... | row 1: lane 0, lane 1, ... | ...
 *
 * Row 0 holds each lane's struct probe_lane. The counters are cut into the rows after it.
 */
#pragma once

#include "coverage/format.h"

enum {
    PROBE_STATE_SIZE = 64 << 10,
    PROBE_LANE_SIZE = 256 << 10,
    PROBE_LANE_COUNT = 128,
    PROBE_ROW_SIZE = PROBE_LANE_SIZE * PROBE_LANE_COUNT,
};

/* inc qword ptr gs:[rip+...]. Its first prefix is spare, and becomes `lock` if threads must share.
 */
#define PROBE_X86_64_INCREMENT "\x65\x65\x48\xff\x05"

/* A fork leaves it zeroed in the child. */
struct probe_lane {
    uint64_t owner; /* a thread pointer */
    uint8_t is_crowded, is_attached;
};

/* The probe code starts with this. Offsets are from its start; entry_*.S knows the first three. */
struct probe_header {
    int64_t lanes; /* row 0 */
    /* To be called when the thread does not own its lane. It keeps all registers but the flags. */
    uint32_t enter;
    uint32_t start; /* likewise, first of all, in a program that has no dynamic linker */
    int64_t map;
    uint64_t map_size, counters_size;
    uint32_t copy, copy_end; /* of the code that has the probes */
    struct coverage_identity identity;
};

/* Where a byte of lane 0's counters lies, from row 0. */
static inline uint64_t probe_counter_offset(uint64_t byte)
{
    return (1 + byte / PROBE_LANE_SIZE) * PROBE_ROW_SIZE + byte % PROBE_LANE_SIZE;
}
