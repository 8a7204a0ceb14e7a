/* The edit's time for a call against the control's, from short turns of each. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each round is four turns: one side, the other twice, and the first again. */
enum {
    TURNS_IN_ROUND = 4
};

struct turn {
    bool is_control;
    uint64_t start, end;
    uint64_t calls, samples;
};

struct ratio {
    double value, low, high;       /* the bounds are those of a 99% confidence interval */
    uint64_t calls[2], samples[2]; /* by `is_control` */
    unsigned rounds;
};

/* Fails, with the cause, if the turns have too few calls or samples. */
bool ratio_estimate(const GArray *turns, struct ratio *ratio, GError **error);

/* "faster", "slower" or "noise". */
const char *ratio_verdict(const struct ratio *ratio);
