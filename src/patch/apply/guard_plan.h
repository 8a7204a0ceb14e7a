/* A guard's plan, as a list of system calls for arch/stub.h and the data that they take. */
#pragma once

#include "patch/apply/guard.h"

/* The calls that end every plan. Each does nothing until its first argument is valid. */
enum guard_cleanup {
    GUARD_UNMAP,
    GUARD_CLOSE_FILE,
    GUARD_CLOSE_MEMORY,
};

/* The most that a plan takes which writes so many bytes. */
size_t guard_plan_size(size_t capacity);

/* The plan is to lie at `address`. `writes` may be NULL. Sets where those last calls start. */
GByteArray *guard_plan_encode(const struct guard *guard, const GArray *writes,
                              struct extent unwanted, uint64_t address, uint64_t *cleanup);
