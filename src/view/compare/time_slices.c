#include "view/compare/time_slices.h"

#include "base/containers/each.h"

static uint64_t *sum_stacks(const struct profile *profile, size_t first, size_t end,
                            bool with_callees)
{
    uint64_t *sums = g_new0(uint64_t, profile->stacks->len);
    for (size_t i = first; i < end; i++)
        sums[profile_sample(profile, i)->stack] += profile_sample(profile, i)->weight;
    for (uint32_t id = profile->stacks->len; with_callees && id-- > 1;)
        sums[profile_stack(profile, id)->caller] += sums[id];
    return sums;
}

void contributions_sum(const struct contributions *contributions, const struct profile *profile,
                       uint64_t *sums)
{
    g_autofree uint64_t *by_stack =
        sum_stacks(profile, 0, profile->samples->len, contributions->with_callees);
    FOR_EACH_IN (contributions->list, struct contribution, each)
        sums[each->row] += by_stack[each->stack];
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

/* A stack has one row at most, so one pass over the samples will do. */
static void fill_with_self(const struct time_slices *slices, const GArray *contributions,
                           double *const *series)
{
    const struct profile *profile = slices->runs->profile;
    g_autofree double **by_stack = g_new0(double *, profile->stacks->len);
    FOR_EACH_IN (contributions, struct contribution, each)
        by_stack[each->stack] = series[each->row];
    for (size_t slice = 0, i = 0; slice < slices->count; slice++)
        for (; i < slices->ends[slice]; i++)
            if (by_stack[profile_sample(profile, i)->stack])
                by_stack[profile_sample(profile, i)->stack][slice] +=
                    profile_sample(profile, i)->weight;
}

void time_slices_fill(const struct time_slices *slices, const struct contributions *contributions,
                      double *const *series)
{
    if (!contributions->with_callees) {
        fill_with_self(slices, contributions->list, series);
        return;
    }
    for (size_t slice = 0; slice < slices->count; slice++) {
        g_autofree uint64_t *sums = sum_stacks(
            slices->runs->profile, slice ? slices->ends[slice - 1] : 0, slices->ends[slice], true);
        FOR_EACH_IN (contributions->list, struct contribution, each)
            if (series[each->row])
                series[each->row][slice] += sums[each->stack];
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
