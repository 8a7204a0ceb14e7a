/*
 * A signal frame for stub.S. Only rt_sigreturn can go to any address and keep every register. The
 * layouts are the kernel's, whose headers other hosts lack.
 */
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/aarch64/aarch64.h"
#include "arch/editing.h"
#include "base/binary/bytes.h"

enum {
    PSTATE = AARCH64_PC + 1,
    PSTATE_BRANCH_TYPE = 3 << 10,
    STACK_ALIGNMENT = 16,
    RECORDS_SIZE = 4096,

    FPSIMD_RECORD = 0x46508001,
    SVE_RECORD = 0x53564501,
    REGSET_FPSIMD = 2,
    REGSET_SVE = 0x405,
    REGSET_STREAMING_SVE = 0x40b,
    SVE_IS_LIVE = 1,
};

/* struct rt_sigframe, up to its records. */
struct frame_head {
    uint8_t signal_info[128];
    uint64_t flags, link;
    uint64_t stack_start, stack_flags, stack_size;
    uint64_t mask, mask_padding[16];
    uint64_t fault_address, words[PSTATE + 1], padding;
};

struct fpsimd_state {
    uint8_t vectors[32][16];
    uint32_t status, control, padding[2];
};

struct sve_state {
    uint32_t size, max_size;
    uint16_t vector_size, max_vector_size, flags, padding;
    uint8_t registers[RECORDS_SIZE];
};

static bool read_regset(pid_t tid, int regset, void *state, size_t size)
{
    return ptrace(PTRACE_GETREGSET, tid, regset, &(struct iovec){state, size}) == 0;
}

static bool read_live_sve(pid_t tid, int regset, struct sve_state *state)
{
    return read_regset(tid, regset, state, sizeof *state) && state->flags & SVE_IS_LIVE;
}

static void put_fpsimd(GByteArray *frame, const struct fpsimd_state *state)
{
    const uint32_t head[] = {FPSIMD_RECORD, sizeof(uint32_t[4]) + sizeof state->vectors,
                             state->status, state->control};
    g_byte_array_append(frame, (const uint8_t *)head, sizeof head);
    g_byte_array_append(frame, (const uint8_t *)state->vectors, sizeof state->vectors);
}

static bool put_sve(GByteArray *frame, const struct sve_state *state)
{
    /* 32 vectors, and 17 predicates of a bit for each byte. */
    uint32_t size = 32 * state->vector_size + 17 * state->vector_size / 8;
    size += -size % STACK_ALIGNMENT;
    if (size > sizeof state->registers)
        return false;
    const uint32_t head[] = {SVE_RECORD, sizeof(uint32_t[4]) + size, state->vector_size, 0};
    g_byte_array_append(frame, (const uint8_t *)head, sizeof head);
    g_byte_array_append(frame, state->registers, size);
    return true;
}

bool aarch64_save_state(pid_t tid, uint64_t *words, uint64_t mask, GByteArray *frame)
{
    /* These flags are invalid, so the thread's signal stack stays as it is. */
    struct frame_head head = {.stack_flags = SS_ONSTACK | SS_DISABLE, .mask = mask};
    memcpy(head.words, words, sizeof head.words);
    g_byte_array_append(frame, (const uint8_t *)&head, sizeof head);

    struct fpsimd_state fpsimd;
    struct sve_state sve = {0};
    if (!read_regset(tid, REGSET_FPSIMD, &fpsimd, sizeof fpsimd) ||
        read_live_sve(tid, REGSET_STREAMING_SVE, &sve))
        return false;
    put_fpsimd(frame, &fpsimd);
    if (read_live_sve(tid, REGSET_SVE, &sve) && !put_sve(frame, &sve))
        return false;
    bytes_put_unsigned(frame, 0, sizeof(uint64_t)); /* ends the records */

    words[AARCH64_SP] = (words[AARCH64_SP] - frame->len) / STACK_ALIGNMENT * STACK_ALIGNMENT;
    words[PSTATE] &= ~(uint64_t)PSTATE_BRANCH_TYPE;
    return frame->len <= sizeof head + RECORDS_SIZE;
}
