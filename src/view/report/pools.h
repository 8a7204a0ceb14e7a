/* A pool is three or more threads of one process whose names differ only in their last number. */
#pragma once

#include "profile/profile.h"

/* For each thread, the first of its pool, or else itself. Only those with samples count. */
uint32_t *pools_find_leaders(const struct profile *profile);

/* "worker-*" for "worker-12". NULL if the name has no number after its start. */
char *pools_name(const char *thread_name);
