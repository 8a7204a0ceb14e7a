/* The coverage file, which docs/coverage.md describes. Instrumented binaries use this too. */
#pragma once

#include <stdint.h>

#define COVERAGE_MAGIC UINT64_C(0x5245564f4354494a) /* "JITCOVER" */
#define COVERAGE_VARIABLE "JITSCOPE_COVERAGE"
#define COVERAGE_DEFAULT_PATH "coverage.jitscope"

enum {
    COVERAGE_VERSION = 1,
    COVERAGE_ALIGNMENT = 8
};

enum coverage_record_kind {
    COVERAGE_UNFINISHED,
    COVERAGE_MAP,
    COVERAGE_COUNTERS,
    COVERAGE_USER, /* the id of a user whose program named the source files, in 8 bytes */
};

struct coverage_identity {
    uint64_t map;         /* a digest of the map */
    uint64_t path, build; /* digests of the module's path and build id */
};

struct coverage_record {
    uint64_t magic;
    uint32_t version, kind;
    uint64_t body_offset, body_size; /* the offset is from the start of this header */
    struct coverage_identity identity;
};

/* The distance from a record to the next one. */
static inline uint64_t coverage_record_length(const struct coverage_record *record)
{
    return (record->body_offset + record->body_size + COVERAGE_ALIGNMENT - 1) &
           -(uint64_t)COVERAGE_ALIGNMENT;
}

/* No probe has this counter. It is nonzero if threads had to share the others. */
enum {
    COVERAGE_SHARED_COUNTER = 0
};

enum coverage_function_flag {
    COVERAGE_FUNCTION_LATE = 1 << 0, /* it may have run before its probes were in place */
};

/* Where a branch went is told by a value's number, doubled. This bit makes it an upper bound. */
enum {
    COVERAGE_AT_MOST = 1
};
