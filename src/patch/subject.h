/* One compiled version of a function in a live process, as it is without any edit of ours. */
#pragma once

#include "runtime/edits/edit_record.h"
#include "runtime/host.h"
#include "runtime/pins.h"

struct subject {
    struct runtime_process *process;
    struct code *code;
    struct pins *pins;        /* they hold its bytes */
    struct edit_record *edit; /* that is in force, or NULL */
};

/* NULL if its bytes cannot be read. */
struct subject *subject_create(struct runtime_process *process, struct code *code);
void subject_destroy(struct subject *subject);

/* An empty array that owns subjects. */
GPtrArray *subject_array_new(void);

/* The generated code that the process holds, in an array that owns it. */
GPtrArray *subject_generated_code(const struct runtime_process *process);

/*
 * The functions of its native files that match a glob, as code at their addresses in the process.
 * `file_name` is NULL, or picks the files.
 */
GPtrArray *subject_native_code(const struct runtime_process *process, const char *pattern,
                               const char *file_name);

/* Of one function's versions, the one that threads are seen in, or else that calls would go to. */
struct subject *subject_in_use(const GPtrArray *subjects);

const char *subject_tier(const struct code *code);

static inline const uint8_t *subject_bytes(const struct subject *subject)
{
    return g_bytes_get_data(subject->pins->bytes, NULL);
}

DEFINE_AUTO(subject, subject_destroy)
