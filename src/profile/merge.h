/* Several profiles as one. */
#pragma once

#include "profile/profile.h"

/* It adds to `whole`, which stays the caller's. */
struct merger *merger_create(struct profile *whole);
void merger_destroy(struct merger *merger);

/*
 * Appends the part, and takes its samples. It starts where the whole has ended. Code and threads
 * that both hold become one. It fails, saying how they differ, if their samples do not measure the
 * same thing.
 */
bool merger_add(struct merger *merger, struct profile *part, GError **error);

/* Call it after the last part. It fails if the whole is too large (profile/capacity.h). */
bool merger_finish(struct merger *merger, GError **error);

DEFINE_AUTO(merger, merger_destroy)
