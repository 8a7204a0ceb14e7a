/* A thread's lane is the base of its GS segment, which Linux programs leave alone. */
#pragma once

#include <asm/prctl.h>

#define MACHINE_HAS_LANES true
#define MACHINE_LARGEST_PAGE 4096

static inline long machine_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uint64_t machine_thread_pointer(void)
{
    uint64_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* `word` is to hold its own address, as the ABI has it. */
static inline void machine_lend_thread_pointer(uint64_t *word)
{
    *word = (uint64_t)word;
    machine_call(SYS_arch_prctl, ARCH_SET_FS, (long)word, 0, 0, 0, 0);
}

static inline uint64_t machine_lane_offset(void)
{
    uint64_t offset = 0;
    machine_call(SYS_arch_prctl, ARCH_GET_GS, (long)&offset, 0, 0, 0, 0);
    return offset;
}

static inline void machine_set_lane_offset(uint64_t offset)
{
    machine_call(SYS_arch_prctl, ARCH_SET_GS, offset, 0, 0, 0, 0);
}
