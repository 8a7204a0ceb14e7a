/* Code that `cover` watches: where its traps go, and which of them were reached. */
#pragma once

#include <stdio.h>

#include "arch/mover.h"
#include "cover/analysis/map_writer.h"
#include "cover/live/watch_options.h"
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
struct trapped_module {
    char *path, *build_id;
    uint64_t base;
    struct map_values values;
    GArray *functions;  /* of struct map_function, which own what they point at */
    GArray *hits;       /* by counter */
    GArray *traps;      /* of a file: ascending, at its own addresses */
    bool was_abandoned; /* it ran on without traps, so what was not reached is unknown */
};

struct trapped_module *trapped_module_create(const char *path, const char *build_id, uint64_t base);
void trapped_module_destroy(struct trapped_module *module);

/* Analyses a file. */
struct trapped_module *trapped_module_from_file(const struct elf_image *image,
                                                struct watch_choice choice, GError **error);

/* Adds a generated function. Returns its traps, ascending, which may be none. */
GArray *trapped_module_add_code(struct trapped_module *module, struct runtime_process *process,
                                struct code *code, bool is_late);

/* For a function whose traps could not be put in. */
void trapped_module_skip_last(struct trapped_module *module, const char *reason);

/* Appends a trap for an instruction to `traps`, and returns its counter. */
uint32_t trapped_module_add_trap(struct trapped_module *module, GArray *traps, uint64_t address,
                                 const uint8_t *bytes, size_t size);

/* Says that the functions may have run while they had no traps. */
void trapped_module_set_late(struct trapped_module *module);

void trapped_module_write(struct trapped_module *module, FILE *stream);
