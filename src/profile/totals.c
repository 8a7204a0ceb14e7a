#include "profile/totals.h"

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

/* So many samples should fall in the time that a thread has left unsampled. */
#define SAMPLES_WANTED 4.0

uint32_t profile_sufficient_hz(const struct profile_totals *totals)
{
    static const uint32_t rates[] = {100, 200, 500, 1000, 2000, 5000, 10000, 20000};
    if (!totals->unsampled_time || !totals->unsampled_threads)
        return 0;
    double needed =
        SAMPLES_WANTED * totals->unsampled_threads / clock_seconds(totals->unsampled_time);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        if (rates[i] >= needed)
            return rates[i];
    return 0;
}

double profile_count_scale(const struct profile_totals *totals)
{
    /* The two times are read one after the other, so they never agree exactly. */
    bool is_partial = totals->counted_time && totals->counted_time < 0.98 * totals->cpu_time;
    return is_partial ? (double)totals->cpu_time / totals->counted_time : 1;
}

union totals_row {
    struct profile_totals totals;
    uint64_t numbers[sizeof(struct profile_totals) / sizeof(uint64_t)];
};

void profile_totals_add(struct profile_totals *totals, const struct profile_totals *more)
{
    union totals_row left = {*totals}, right = {*more};
    for (size_t i = 0; i < G_N_ELEMENTS(left.numbers); i++)
        left.numbers[i] += MIN(right.numbers[i], UINT64_MAX - left.numbers[i]);
    *totals = left.totals;
}

void profile_totals_take(struct profile_totals *totals, const struct profile_totals *part)
{
    union totals_row left = {*totals}, right = {*part};
    for (size_t i = 0; i < G_N_ELEMENTS(left.numbers); i++)
        left.numbers[i] -= MIN(right.numbers[i], left.numbers[i]);
    *totals = left.totals;
}
