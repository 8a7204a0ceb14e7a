/*
 * What a stack lacks, and how many samples lack each thing. The recorder and the views both count
 * with these functions, so that they agree.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/code_kind.h"

enum quality_flag {
    QUALITY_TRUNCATED = 1 << 0,   /* it does not reach the thread's root */
    QUALITY_GUESSED = 1 << 1,     /* a caller was found without unwind rules */
    QUALITY_UNKNOWN = 1 << 2,     /* nothing describes some code in it */
    QUALITY_AMBIGUOUS = 1 << 3,   /* some code in it may have had another name */
    QUALITY_INTERPRETED = 1 << 4, /* it names a function that an interpreter runs */

    /* These two are about the innermost frame alone. */
    QUALITY_NO_SYMBOL = 1 << 5, /* it is native, and named only by its offset in a file */
    QUALITY_IS_SCRIPT = 1 << 6,
};

/* Whose frames a stack leaves out, though its native frames show that they are there. */
enum missing_script {
    MISSING_NONE,
    MISSING_PYTHON,
    MISSING_JAVASCRIPT,
    MISSING_LUA,
    MISSING_RUBY,
    MISSING_PHP,
    MISSING_PERL,
    MISSING_TCL,
    MISSING_R,
    MISSING_VIRTUAL_THREAD,
    MISSING_SCRIPT_COUNT,
};

/* Of one frame or of a stack. All zeros lacks nothing. */
struct quality {
    uint8_t flags;
    uint8_t missing; /* an enum missing_script */
};

struct quality_frame {
    enum code_kind kind;
    const char *module, *name; /* may be NULL */
    bool is_script, is_ambiguous;
};

struct quality quality_of_frame(const struct quality_frame *frame);

/* Of the stack that is `caller` with `frame` on top. */
struct quality quality_of_call(struct quality caller, struct quality frame);

/* Amounts of samples. */
struct quality_counts {
    uint64_t samples;
    uint64_t whole_named; /* complete, with no unknown frame and no missing script frame */
    uint64_t complete;    /* not truncated */
    uint64_t guessed, unknown, ambiguous, no_symbol, interpreted;
    uint64_t missing[MISSING_SCRIPT_COUNT];
};

void quality_count(struct quality_counts *counts, struct quality stack, uint64_t weight);

static inline uint64_t quality_count_missing(const struct quality_counts *counts)
{
    return counts->samples - counts->missing[MISSING_NONE];
}
