/* What a profile lacks, in words, and what the user can do about it. Every summary shows these. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"
#include "profile/quality.h"

enum shortfall_kind {
    /* Shares of the stacks. */
    SHORTFALL_TRUNCATED,
    SHORTFALL_UNKNOWN,
    SHORTFALL_MISSING_SCRIPT,
    SHORTFALL_GUESSED,
    SHORTFALL_AMBIGUOUS,
    SHORTFALL_NO_SYMBOL,
    /* What is in no stack. */
    SHORTFALL_UNSAMPLED,
    SHORTFALL_KERNEL,
    SHORTFALL_LOST,
    SHORTFALL_KIND_COUNT,
};

struct shortfall {
    const char *key; /* for JSON */
    uint64_t part, whole;
    bool is_notable; /* over 1%, and so worth a line with its cure */
    bool is_grave;   /* large enough to mislead */
    char text[128];  /* "12.0% of stacks hold code that nothing describes" */
    char cure[160];  /* "" if we know none */
};

struct shortfalls {
    struct shortfall of[SHORTFALL_KIND_COUNT];
};

/* Of `info` it reads the engine and the rate. */
struct shortfalls shortfalls_find(const struct quality_counts *stacks,
                                  const struct profile_totals *totals,
                                  const struct profile_info *info);

/* The text, and then the cure. */
char *shortfall_describe(const struct shortfall *shortfall);

/* An array of the notable ones. */
json_t *shortfalls_json(const struct shortfalls *shortfalls);
