/* Unused addresses in another process. */
#pragma once

#include "target/target.h"

enum {
    ROOM_LOWEST_ADDRESS = 1 << 20
};

/* The start of the free range of that size that is nearest to an address. */
uint64_t room_find(const struct target *target, uint64_t near, uint64_t size);

/* Executable bytes between the end of an ELF file's code and the end of its page; or 0. */
uint64_t room_find_padding(const struct target *target, uint64_t size);
