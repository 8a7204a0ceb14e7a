/* Those who keep their own list of generated code, and must be told of each change. */
#pragma once

#include <jitscope/registry.h>
#include <stdbool.h>

#include "store.h"

#define MIRRORS_UNWINDER_LIMIT 4

struct mirrors_unwinder {
    void (*add)(void *eh_frame);
    void (*remove)(void *eh_frame);
};

/* All zeros is none. */
struct mirrors {
    bool gdb;
    size_t unwinder_count;
    struct mirrors_unwinder unwinders[MIRRORS_UNWINDER_LIMIT];
};

/* These also pass on what `store` already holds. They return 0 or a negative errno value. */
int mirrors_start_gdb(struct mirrors *mirrors, const struct store *store);
int mirrors_start_unwinder(struct mirrors *mirrors, const struct store *store,
                           struct mirrors_unwinder unwinder);

void mirrors_add(const struct mirrors *mirrors, struct jitscope_block *block);
void mirrors_remove(const struct mirrors *mirrors, struct jitscope_block *block);
