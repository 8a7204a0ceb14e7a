/* Some kernels give a process too few addresses for lanes, so threads share their counters. */
#include "arch/counting.h"

#define PUT(probe, ...) \
    counter_probe_append(probe, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

enum {
    PAIR = 16
};

static struct counter_probe make_probe(struct counter_place place,
                                       G_GNUC_UNUSED struct scratch_state scratch)
{
    struct counter_probe probe = {0};
    uint64_t address = place.table + place.offset;
    PUT(&probe, 0xa9be47f0); /* stp x16, x17, [sp, #-32]! */
    counter_probe_shift(&probe, 2 * PAIR);
    PUT(&probe, 0xf9000bef);                  /* str x15, [sp, #16] */
    for (unsigned part = 0; part < 3; part++) /* movz x16, then movk */
        PUT(&probe, (part ? 0xf2800010 : 0xd2800010) | part << 21 |
                        (uint32_t)(address >> 16 * part & 0xffff) << 5);
    PUT(&probe, 0xc85f7e11, /* 1: ldxr x17, [x16] */
        0x91000631,         /* add x17, x17, #1 */
        0xc80f7e11,         /* stxr w15, x17, [x16] */
        0x35ffffaf,         /* cbnz w15, 1b */
        0xf9400bef,         /* ldr x15, [sp, #16] */
        0xa8c247f0);        /* ldp x16, x17, [sp], #32 */
    return probe;
}

const struct arch_counting aarch64_counting = {.make_probe = make_probe};
