/* All that must be written to apply one file to one function. Making it changes nothing. */
#pragma once

#include "patch/file/file.h"
#include "patch/subject.h"

struct plan_step {
    uint32_t line;
    uint32_t offset, room; /* of what it replaces */
    uint32_t size;
    bool is_detoured;
    bool moves_loop; /* the detour holds a whole loop */
    bool is_in_loop; /* its jumps run on each pass of one */
};

struct patch_plan {
    struct edit_record *record; /* NULL if the file changes nothing */
    GArray *steps;
    unsigned deleted_roles; /* a bit for each enum pin_role that the edit does without */
};

struct plan_options {
    bool is_control; /* take the edit's detours, but with the original instructions in them */
    bool is_unsafe;  /* polls and stack checks may be deleted */
    bool keeps_loops_in_place;
    const struct counter_place *calls; /* NULL, or where to count the function's calls */
};

/* The subject must match the file. */
struct patch_plan *patch_plan_create(const struct patch_file *file, const struct subject *subject,
                                     struct plan_options options, GError **error);
void patch_plan_destroy(struct patch_plan *plan);

DEFINE_AUTO(patch_plan, patch_plan_destroy)
