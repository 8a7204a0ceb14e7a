/* Makes the probes atomic, which is several times slower, once threads must share counters. */
#include <sys/mman.h>

#include "probe.h"

enum {
    OPCODE_SIZE = sizeof PROBE_X86_64_INCREMENT - 1,
    INCREMENT_SIZE = OPCODE_SIZE + sizeof(int32_t),
    LOCK_PREFIX = 0xf0,
};

/* Only a probe refers to the counters. */
static bool is_increment(const struct probe_header *header, const uint8_t *code)
{
    for (size_t i = 0; i < OPCODE_SIZE; i++)
        if (code[i] != (uint8_t)PROBE_X86_64_INCREMENT[i])
            return false;
    int32_t distance;
    memcpy(&distance, code + OPCODE_SIZE, sizeof distance);
    uint64_t offset = (const char *)code + INCREMENT_SIZE + distance - probe_lane_at(header, 0);
    return offset >= PROBE_ROW_SIZE && offset < probe_counter_offset(header->counters_size) &&
           offset % PROBE_ROW_SIZE < PROBE_LANE_SIZE && offset % sizeof(uint64_t) == 0;
}

/* Other threads may be running the code. Each change is one byte, and either form is valid. */
static bool lock_increments(const struct probe_header *header)
{
    uint8_t *start = (uint8_t *)header + header->copy, *end = (uint8_t *)header + header->copy_end;
    uint8_t *page = start - (uintptr_t)start % MACHINE_LARGEST_PAGE;
    if (SYSTEM_CALL(mprotect, page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    for (uint8_t *code = start; code + INCREMENT_SIZE <= end; code++)
        if (is_increment(header, code))
            *code = LOCK_PREFIX;
    SYSTEM_CALL(mprotect, page, end - page, PROT_READ | PROT_EXEC);
    return true;
}

void probe_prepare_sharing(const struct probe_header *header, char *lane)
{
    struct probe_state *state = probe_state_of(header);
    state->is_atomic = state->is_atomic || !MACHINE_HAS_LANES || lock_increments(header);
    if (!state->is_atomic)
        lane[probe_counter_offset(COVERAGE_SHARED_COUNTER)] = 1;
}
