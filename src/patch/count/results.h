/* What has been counted, as the modules of a coverage file. */
#pragma once

#include <stdio.h>

#include "code/address_space.h"
#include "patch/count/probe_plan.h"

struct count_results *count_results_create(void);
void count_results_destroy(struct count_results *results);

/* When it was created. */
uint64_t count_results_start(const struct count_results *results);

/* One version of a function in one process. */
struct count_result {
    struct code *code;
    struct elf_image *file; /* of a native function, or NULL */
    uint64_t bias;
    const char *skipped; /* why, or NULL */
    bool is_late, is_inexact;
};

/* The plan's flow must be solved, unless the function was skipped. */
void count_results_add(struct count_results *results, const struct count_result *result,
                       const struct probe_plan *plan);

/* Returns how many functions there were. */
size_t count_results_write(struct count_results *results, FILE *stream);
