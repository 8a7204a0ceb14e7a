/* All that must be written to apply one file to one function. Making it changes nothing. */
#pragma once

#include "patch/file/file.h"
#include "patch/subject.h"

struct plan_step {
    uint32_t line;
    uint32_t offset, room; /* of what it replaces */
    uint32_t size;
    bool is_detoured;
};

struct patch_plan {
    struct edit_record *record; /* NULL if the file changes nothing */
    GArray *steps;
};

/*
 * The subject must match the file. A control takes the edit's detours, but with the original
 * instructions in them.
 */
struct patch_plan *patch_plan_create(const struct patch_file *file, const struct subject *subject,
                                     bool is_control, GError **error);
void patch_plan_destroy(struct patch_plan *plan);

DEFINE_AUTO(patch_plan, patch_plan_destroy)
