#include "arch/counting.h"

#include <elf.h>
#include <string.h>

#include "arch/arch.h"

enum {
    LONGEST_LOOK_AHEAD = 24 /* instructions */
};

const struct arch_counting *arch_counting(void)
{
    return arch_host()->elf_machine == EM_X86_64 ? &x86_64_counting : &aarch64_counting;
}

struct scratch_state counting_find_scratch(const uint8_t *code, size_t size, size_t watched)
{
    const struct arch *arch = arch_host();
    const struct arch_counting *counting = arch_counting();
    struct scratch_state scratch = {0};
    uint32_t needed = 1U << arch->stack_pointer | 1U << arch->frame_pointer;
    bool are_flags_needed = false;
    struct instruction step = {0};
    for (size_t at = 0, count = 0; count < LONGEST_LOOK_AHEAD && step.flow == FLOW_NEXT &&
                                   arch->instruction_set->decode(code + at, size - at, 0, &step);
         at += step.length, count++) {
        uint32_t read = UINT32_MAX, replaced = 0;
        if (counting->find_uses && at < watched)
            counting->find_uses(code + at, step.length, &read, &replaced);
        needed |= read;
        scratch.registers |= replaced & ~needed;
        are_flags_needed |= step.flags & INSTRUCTION_READS_FLAGS;
        scratch.has_flags |=
            !are_flags_needed && (step.flags & INSTRUCTION_KILLS_FLAGS || step.flow == FLOW_RETURN);
    }
    return scratch;
}

void counter_probe_append(struct counter_probe *probe, const void *bytes, size_t size)
{
    g_assert(probe->size + size <= sizeof probe->bytes);
    memcpy(probe->bytes + probe->size, bytes, size);
    probe->size += size;
}

void counter_probe_shift(struct counter_probe *probe, int growth)
{
    uint8_t depth = probe->shift_count ? probe->shifts[probe->shift_count - 1].depth : 0;
    probe->shifts[probe->shift_count].offset = probe->size;
    probe->shifts[probe->shift_count++].depth = depth + growth;
}
