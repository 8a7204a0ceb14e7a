/*
 * Each group of rounds gives one ratio, in which steady drift cancels. A busy machine spoils single
 * groups badly, so their logarithms get a trimmed mean, with Tukey and McLaughlin's interval.
 */
#include "patch/measure/ratio.h"

#include <math.h>

#include "base/containers/search.h"
#include "base/error.h"
#include "base/text.h"
#include "view/compare/noise.h"

#define FALSE_ALARMS 0.01
#define TRIMMED 0.2 /* at each end */

enum {
    FEWEST_GROUPS = 5,
    FEWEST_IN_GROUP = 40, /* calls and samples, on each side */
};

struct sums {
    uint64_t calls[2], samples[2];
};

static bool is_enough(const struct sums *sums)
{
    return MIN(MIN(sums->calls[0], sums->calls[1]), MIN(sums->samples[0], sums->samples[1])) >=
           FEWEST_IN_GROUP;
}

static GArray *find_logarithms(const GArray *turns, struct ratio *ratio)
{
    GArray *logarithms = g_array_new(false, false, sizeof(double));
    struct sums sums = {0};
    ratio->rounds = turns->len / TURNS_IN_ROUND;
    for (size_t i = 0; i < (size_t)ratio->rounds * TURNS_IN_ROUND; i++) {
        const struct turn *turn = &g_array_index(turns, struct turn, i);
        sums.calls[turn->is_control] += turn->calls;
        sums.samples[turn->is_control] += turn->samples;
        ratio->calls[turn->is_control] += turn->calls;
        ratio->samples[turn->is_control] += turn->samples;
        if ((i + 1) % TURNS_IN_ROUND || !is_enough(&sums))
            continue;
        double logarithm = log((double)sums.samples[0] / sums.calls[0]) -
                           log((double)sums.samples[1] / sums.calls[1]);
        g_array_append_val(logarithms, logarithm);
        sums = (struct sums){0};
    }
    return logarithms;
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static bool explain_lack(const struct ratio *ratio, GError **error)
{
    if (ratio->rounds < FEWEST_GROUPS)
        return error_set(error, "there was time for only %u rounds; measure for longer",
                         ratio->rounds);
    uint64_t calls = ratio->calls[0] + ratio->calls[1],
             samples = ratio->samples[0] + ratio->samples[1];
    return error_set(error, "the function had %s calls and %s samples, too few to judge; %s",
                     TEXT_COUNT(calls), TEXT_COUNT(samples),
                     calls ? "measure for longer"
                           : "is the program idle, or does a caller have this function inlined?");
}

bool ratio_estimate(const GArray *turns, struct ratio *ratio, GError **error)
{
    *ratio = (struct ratio){0};
    g_autoptr(GArray) sorted = find_logarithms(turns, ratio);
    if (sorted->len < FEWEST_GROUPS)
        return explain_lack(ratio, error);
    g_array_sort(sorted, compare_doubles);
    const double *values = (const double *)sorted->data;
    size_t count = sorted->len, cut = count * TRIMMED, kept = count - 2 * cut;
    double mean = 0, clamped_sum = 0, clamped_squares = 0;
    for (size_t i = 0; i < count; i++) {
        double clamped = values[CLAMP(i, cut, count - cut - 1)];
        mean += i >= cut && i < count - cut ? clamped / kept : 0;
        clamped_sum += clamped;
        clamped_squares += clamped * clamped;
    }
    double variance =
        MAX(clamped_squares - clamped_sum * clamped_sum / count, 0) / kept / (kept - 1);
    double bound = noise_student_bound(variance, kept - 1, FALSE_ALARMS);
    ratio->value = exp(mean);
    ratio->low = exp(mean - bound);
    ratio->high = exp(mean + bound);
    return true;
}

const char *ratio_verdict(const struct ratio *ratio)
{
    return ratio->high < 1 ? "faster" : ratio->low > 1 ? "slower" : "noise";
}
