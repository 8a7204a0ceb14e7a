#include "view/time_slices.h"

#include <string.h>

#include "base/each.h"
#include "view/stack_walk.h"

void contributions_sum(const struct contributions *contributions, const struct profile *profile,
                       size_t first, size_t end, uint64_t *sums)
{
    g_autofree uint64_t *self = g_new0(uint64_t, profile->stacks->len);
    for (size_t i = first; i < end; i++)
        self[profile_sample(profile, i)->stack] += profile_sample(profile, i)->weight;
    g_autofree uint64_t *total =
        contributions->with_callees ? stack_totals(profile, self, 1) : NULL;
    FOR_EACH_IN (contributions->list, struct contribution, each)
        sums[each->row] += (total ?: self)[each->stack];
}

static size_t run_start(const struct runs *runs, size_t run)
{
    return run ? g_array_index(runs->ends, size_t, run - 1) : 0;
}

struct time_slices time_slices_create(const struct runs *runs)
{
    size_t count = (size_t)runs->ends->len * NOISE_SLICES;
    struct time_slices slices = {runs, count, g_new(size_t, count), g_new0(double, count)};
    for (size_t run = 0; run < runs->ends->len; run++) {
        size_t next = run_start(runs, run), end = run_start(runs, run + 1);
        double all = 0, passed = 0;
        for (size_t i = next; i < end; i++)
            all += profile_sample(runs->profile, i)->weight;
        for (size_t i = 0; i < NOISE_SLICES; i++) {
            size_t slice = run * NOISE_SLICES + i;
            for (; next < end && passed < all * (i + 1) / NOISE_SLICES; next++) {
                slices.sizes[slice] += profile_sample(runs->profile, next)->weight;
                passed += profile_sample(runs->profile, next)->weight;
            }
            slices.ends[slice] = i + 1 < NOISE_SLICES ? next : end;
        }
    }
    return slices;
}

void time_slices_clear(struct time_slices *slices)
{
    g_free(slices->ends);
    g_free(slices->sizes);
}

void time_slices_fill(const struct time_slices *slices, const struct contributions *contributions,
                      double *const *series, size_t row_count)
{
    g_autofree uint64_t *sums = g_new(uint64_t, row_count);
    for (size_t slice = 0; row_count && slice < slices->count; slice++) {
        memset(sums, 0, row_count * sizeof *sums);
        contributions_sum(contributions, slices->runs->profile, slice ? slices->ends[slice - 1] : 0,
                          slices->ends[slice], sums);
        for (size_t row = 0; row < row_count; row++)
            if (series[row])
                series[row][slice] = sums[row];
    }
}

double *time_slices_by_clock(const struct runs *runs)
{
    double *series = g_new0(double, (size_t)runs->ends->len *NOISE_SLICES);
    for (size_t run = 0; run < runs->ends->len; run++) {
        size_t first = run_start(runs, run), end = run_start(runs, run + 1);
        uint64_t start = profile_sample(runs->profile, first)->time;
        double length = profile_sample(runs->profile, end - 1)->time - start + 1;
        for (size_t i = first; i < end; i++) {
            const struct profile_sample *sample = profile_sample(runs->profile, i);
            size_t slice = NOISE_SLICES * ((sample->time - start) / length);
            series[run * NOISE_SLICES + MIN(slice, NOISE_SLICES - 1)] += sample->weight;
        }
    }
    return series;
}
