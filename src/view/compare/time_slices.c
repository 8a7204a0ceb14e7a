#include "view/compare/time_slices.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers/each.h"

void runs_note(struct runs *runs, const struct profile *profile)
{
    const struct sample_sums *sums = profile_sums(profile);
    struct run run = {sums->rows, sums->weight, sums->last_time - sums->first_time + 1};
    g_array_append_val(runs->list, run);
    runs->duration = MAX(runs->duration, clock_seconds(profile->totals.duration));
}

static void add_callees(const struct profile *profile, uint64_t *by_stack)
{
    for (uint32_t id = profile->stacks->len; id-- > 1;)
        by_stack[profile_stack(profile, id)->caller] += by_stack[id];
}

void contributions_sum(const struct contributions *contributions, const struct profile *profile,
                       uint64_t *sums)
{
    const uint64_t *self = profile_sums(profile)->by_stack;
    g_autofree uint64_t *totals = NULL;
    if (contributions->with_callees)
        add_callees(profile, totals = g_memdup2(self, profile->stacks->len * sizeof *self));
    FOR_EACH_IN (contributions->list, struct contribution, each)
        sums[each->row] += (totals ?: self)[each->stack];
}

struct slicer {
    const struct profile *profile;
    const struct contributions *contributions;
    double *const *series;
    /* One of these two is set, by whether callees count. */
    uint32_t *rows;     /* for each stack, from 1 */
    uint64_t *by_stack; /* the samples of the slice at hand */
};

static void add_sample(const struct slicer *slicer, size_t slice,
                       const struct profile_sample *sample)
{
    if (!slicer->rows)
        slicer->by_stack[sample->stack] += sample->weight;
    else if (slicer->rows[sample->stack])
        slicer->series[slicer->rows[sample->stack] - 1][slice] += sample->weight;
}

static void end_slice(const struct slicer *slicer, size_t slice)
{
    if (!slicer->by_stack)
        return;
    add_callees(slicer->profile, slicer->by_stack);
    FOR_EACH_IN (slicer->contributions->list, struct contribution, each)
        if (slicer->series[each->row])
            slicer->series[each->row][slice] += slicer->by_stack[each->stack];
    memset(slicer->by_stack, 0, slicer->profile->stacks->len * sizeof *slicer->by_stack);
}

double *time_slices_fill(const struct runs *runs, const struct contributions *contributions,
                         double *const *series)
{
    size_t stacks = runs->profile->stacks->len, slice = 0;
    g_autofree uint32_t *rows = contributions->with_callees ? NULL : g_new0(uint32_t, stacks);
    g_autofree uint64_t *by_stack = rows ? NULL : g_new0(uint64_t, stacks);
    FOR_EACH_IN (contributions->list, struct contribution, each)
        if (rows && series[each->row])
            rows[each->stack] = each->row + 1;
    struct slicer slicer = {runs->profile, contributions, series, rows, by_stack};

    double *sizes = g_new0(double, time_slices_count(runs));
    AUTO(sample_cursor) cursor = sample_cursor_create(runs->profile->samples, false);
    FOR_EACH_IN (runs->list, struct run, run) {
        uint64_t left = run->rows, passed = 0;
        for (size_t i = 1; i <= NOISE_SLICES; i++, slice++) {
            double end = i < NOISE_SLICES ? (double)run->weight * i / NOISE_SLICES : INFINITY;
            for (; left > 0 && passed < end; left--) {
                const struct profile_sample *sample = sample_cursor_next(cursor);
                add_sample(&slicer, slice, sample);
                sizes[slice] += sample->weight;
                passed += sample->weight;
            }
            end_slice(&slicer, slice);
        }
    }
    return sizes;
}

double *time_slices_by_clock(const struct runs *runs)
{
    double *series = g_new0(double, time_slices_count(runs)), *own = series;
    AUTO(sample_cursor) cursor = sample_cursor_create(runs->profile->samples, false);
    FOR_EACH_IN (runs->list, struct run, run) {
        for (uint64_t i = 0, start = 0; i < run->rows; i++) {
            const struct profile_sample *sample = sample_cursor_next(cursor);
            start = i == 0 ? sample->time : start;
            size_t slice =
                NOISE_SLICES * ((double)(sample->time - MIN(sample->time, start)) / run->length);
            own[MIN(slice, NOISE_SLICES - 1)] += sample->weight;
        }
        own += NOISE_SLICES;
    }
    return series;
}
