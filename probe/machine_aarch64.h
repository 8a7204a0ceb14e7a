/* No register is free to choose a lane, so threads share lane 0 and must count atomically. */
#pragma once

#define MACHINE_HAS_LANES false
#define MACHINE_LARGEST_PAGE 65536

static inline long machine_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline uint64_t machine_thread_pointer(void)
{
    return 0;
}

static inline void machine_lend_thread_pointer(__attribute__((unused)) uint64_t *word)
{
}

static inline uint64_t machine_lane_offset(void)
{
    return 0;
}

static inline void machine_set_lane_offset(__attribute__((unused)) uint64_t offset)
{
}
