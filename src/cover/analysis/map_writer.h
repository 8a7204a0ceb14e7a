/* Writes a module's map: its functions and blocks, and how their counts follow from counters. */
#pragma once

#include "code/code.h"
#include "coverage/format.h"
#include "profile/profile.h"

/* Values are numbered: 0 is "not known", then come all the counters, and then sums of values. */
struct map_values {
    bool has_counts; /* else a counter is a byte, and tells only whether */
    uint32_t counter_count, sum_count;
    GByteArray *sums;
    GArray *terms;
};

void map_values_init(struct map_values *values, bool has_counts);
void map_values_clear(struct map_values *values);
uint32_t map_values_add_counter(struct map_values *values);
void map_values_add_term(struct map_values *values, uint32_t value, bool is_negative);
/* Returns the value of the terms added since the last call. */
uint32_t map_values_end_sum(struct map_values *values);

static inline size_t map_values_counter_size(const struct map_values *values)
{
    return values->has_counts ? sizeof(uint64_t) : 1;
}

struct map_block {
    uint32_t offset, size;
    uint32_t value;
    bool is_branch;
    uint32_t taken, not_taken; /* see COVERAGE_AT_MOST */
};

struct map_function {
    struct code *code;   /* its name, and its bytes, sources and notes where it has them */
    const char *skipped; /* why, or NULL */
    uint32_t flags;
    uint32_t entries;   /* a value */
    GArray *blocks;     /* of struct map_block, ascending */
    GArray *references; /* of struct profile_reference; may be NULL */
};

/* Releases its code and its arrays. */
void map_function_clear(struct map_function *function);

struct map_writer *map_writer_create(const char *path, const char *build_id, uint64_t base,
                                     const struct arch *arch);
void map_writer_destroy(struct map_writer *writer);
void map_writer_add(struct map_writer *writer, const struct map_function *function);

/* Returns the body of a COVERAGE_MAP record. */
GBytes *map_writer_finish(struct map_writer *writer, const struct map_values *values,
                          struct coverage_identity *identity);

DEFINE_AUTO(map_writer, map_writer_destroy)
