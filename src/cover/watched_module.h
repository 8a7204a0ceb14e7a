/* Code that `cover` watches: where its traps go, and which of them were reached. */
#pragma once

#include <stdio.h>

#include "arch/mover.h"
#include "cover/map_writer.h"
#include "runtime/runtime.h"

enum {
    TRAP_CHECKED_BYTES = 8
};

struct trap {
    uint64_t address;
    uint32_t counter;
    /* What the instruction starts with, as far as nothing will change it. */
    uint8_t bytes[TRAP_CHECKED_BYTES], size;
};

/* A native file, or all the code of one runtime. */
struct watched_module {
    char *path, *build_id;
    uint64_t base;
    struct map_values values;
    GArray *functions;  /* of struct map_function, which own what they point at */
    GArray *hits;       /* by counter */
    GArray *traps;      /* of a file: ascending, at its own addresses */
    bool was_abandoned; /* it ran on without traps, so what was not reached is unknown */
};

struct watched_module *watched_module_create(const char *path, const char *build_id, uint64_t base);
void watched_module_destroy(struct watched_module *module);

struct watch_choice {
    const char *const *only, *const *except; /* globs on names; either may be NULL */
};

/* Analyses a file. */
struct watched_module *watched_module_from_file(const struct elf_image *image,
                                                struct watch_choice choice, GError **error);

/* Adds a generated function. Returns its traps, ascending, which may be none. */
GArray *watched_module_add_code(struct watched_module *module, struct runtime_process *process,
                                struct code *code, bool is_late);

/* For a function whose traps could not be put in. */
void watched_module_skip_last(struct watched_module *module, const char *reason);

/* Appends a trap for an instruction to `traps`, and returns its counter. */
uint32_t watched_module_add_trap(struct watched_module *module, GArray *traps, uint64_t address,
                                 const uint8_t *bytes, size_t size);

/* Says that the functions may have run while they had no traps. */
void watched_module_set_late(struct watched_module *module);

void watched_module_write(struct watched_module *module, FILE *stream);
