#include "view/compare/verdict.h"

#include <math.h>

/* How often two runs of one program may show a change somewhere. */
#define FALSE_ALARMS 0.01
/* The rest of the program is a yardstick only if it has this share. */
#define LEAST_YARDSTICK 0.05

enum {
    /* With fewer samples than this, counting alone explains any difference. */
    LEAST_SERIES = 12
};

/* Where weights are the counts of an event, a sample is still only one draw. */
static double draw_size(const struct comparison *comparison, int side)
{
    const struct profile *profile = comparison->sides[side].profile;
    return profile->info.weighed_by
               ? profile_sums(profile)->squared_weight / comparison->whole.samples[side]
               : 1;
}

struct trial {
    const struct comparison *comparison;
    struct noise_side sides[2];
    double draw_sizes[2];
    double false_alarms;
};

static struct trial begin_trial(const struct comparison *comparison)
{
    struct trial trial = {.comparison = comparison};
    for (int side = BEFORE; side <= AFTER; side++) {
        trial.draw_sizes[side] = draw_size(comparison, side);
        trial.sides[side] = (struct noise_side){
            .runs = comparison->sides[side].list->len,
            .has_times = comparison->sides[side].profile->info.has_times,
        };
    }
    return trial;
}

/* The least difference that chance does not explain, in shares or in the comparison's unit, if what
 * came before is multiplied by `scale`. */
static double bound(struct trial *trial, const struct comparison_row *row, bool is_share,
                    double scale)
{
    const struct comparison *comparison = trial->comparison;
    double grain = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        struct noise_side *noise = &trial->sides[side];
        double all = comparison->whole.samples[side], draw = trial->draw_sizes[side];
        /* One is added so that a count of 0 is not taken for certain. */
        noise->counting = (row->samples[side] + draw) * (1 - row->samples[side] / (all + 1)) * draw;
        noise->unit = is_share ? 1 / all : comparison->per_sample[side];
        noise->unit *= side == BEFORE ? scale : 1;
        grain = MAX(grain, 2 * noise->unit * draw);
    }
    struct noise_terms terms = {trial->false_alarms, is_share, comparison->is_same_work};
    return noise_bound(trial->sides, terms) + grain;
}

/* Whether the row also differs, the same way, when both runs are scaled to agree on all else. */
static bool stands_out(struct trial *trial, const struct comparison_row *row)
{
    const struct comparison *comparison = trial->comparison;
    double share[2], rest[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        share[side] = (double)row->samples[side] / comparison->whole.samples[side];
        rest[side] = comparison->whole.amount[side] - row->amount[side];
    }
    if (comparison->unit == COMPARISON_SHARES ||
        MIN(share[BEFORE], share[AFTER]) > 1 - LEAST_YARDSTICK || !rest[BEFORE] || !rest[AFTER])
        return true;
    double sign = copysign(1, comparison_difference(row)), drift = rest[AFTER] / rest[BEFORE];
    double excess = sign * (row->amount[AFTER] - drift * row->amount[BEFORE]);
    if (excess <= comparison->options.tolerance * drift * row->amount[BEFORE])
        return false;
    /* If the rest has hardly moved, the test of the amount has said it all. */
    return (sign * (drift - 1) <= comparison->options.tolerance && excess > row->noise / 2) ||
           sign * (share[AFTER] - share[BEFORE]) > bound(trial, row, true, 1);
}

static bool follows_the_others(struct trial *trial, const struct comparison_row *row)
{
    const struct comparison *comparison = trial->comparison;
    bool has_grown = comparison_difference(row) > 0;
    double factor = has_grown ? comparison->shift.high : comparison->shift.low;
    if (row == &comparison->whole || (has_grown ? factor <= 1 : factor >= 1))
        return false;
    double excess = (double)row->samples[AFTER] / comparison->whole.samples[AFTER] -
                    factor * row->samples[BEFORE] / comparison->whole.samples[BEFORE];
    return (has_grown ? excess : -excess) <= bound(trial, row, true, factor);
}

static void judge(struct trial *trial, struct comparison_row *row)
{
    const struct comparison *comparison = trial->comparison;
    for (int side = BEFORE; side <= AFTER; side++)
        row->amount[side] = row->samples[side] * comparison->per_sample[side];
    row->noise = MAX(bound(trial, row, comparison->unit == COMPARISON_SHARES, 1),
                     comparison->options.tolerance * row->amount[BEFORE]);
    double difference = comparison_difference(row);
    if (fabs(difference) > row->noise && stands_out(trial, row) && !follows_the_others(trial, row))
        row->verdict = difference > 0 ? COMPARISON_SLOWER : COMPARISON_FASTER;
}

/* An array that owns an empty series for each row that is worth one. */
static GPtrArray *create_series(const struct runs *runs, const struct comparison_row *rows,
                                size_t count)
{
    GPtrArray *series = g_ptr_array_new_full(count, g_free);
    for (size_t i = 0; i < count; i++) {
        bool is_large = rows[i].samples[BEFORE] + rows[i].samples[AFTER] >= LEAST_SERIES;
        g_ptr_array_add(series, is_large ? g_new0(double, time_slices_count(runs)) : NULL);
    }
    return series;
}

void verdict_judge(const struct comparison *comparison, const struct contributions contributions[2],
                   struct comparison_row *rows, size_t count)
{
    double all = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct profile *profile = comparison->sides[side].profile;
        g_autofree uint64_t *sums = g_new0(uint64_t, count);
        contributions_sum(&contributions[side], profile, sums);
        for (size_t i = 0; i < count; i++)
            all += rows[i].samples[side] = sums[i];
    }
    const struct runs *sides = comparison->sides;
    g_autoptr(GPtrArray) old_series = create_series(&sides[BEFORE], rows, count);
    g_autoptr(GPtrArray) new_series = create_series(&sides[AFTER], rows, count);
    g_autofree double *old = time_slices_fill(&sides[BEFORE], &contributions[BEFORE],
                                              (double *const *)old_series->pdata);
    g_autofree double *new =
        time_slices_fill(&sides[AFTER], &contributions[AFTER], (double *const *)new_series->pdata);

    struct trial trial = begin_trial(comparison);
    trial.sides[BEFORE].all = old;
    trial.sides[AFTER].all = new;
    for (size_t i = 0; i < count; i++) {
        /* Bonferroni's correction, with half of the allowance going to the rows by their size. */
        double size = (double)rows[i].samples[BEFORE] + rows[i].samples[AFTER];
        trial.false_alarms = FALSE_ALARMS * (1.0 / count + size / MAX(all, 1)) / 2;
        trial.sides[BEFORE].own = old_series->pdata[i];
        trial.sides[AFTER].own = new_series->pdata[i];
        judge(&trial, &rows[i]);
    }
}

void verdict_judge_whole(struct comparison *comparison)
{
    struct trial trial = begin_trial(comparison);
    trial.false_alarms = FALSE_ALARMS / 2;
    size_t most_runs = MAX(trial.sides[BEFORE].runs, trial.sides[AFTER].runs);
    g_autofree double *even = g_new(double, most_runs *NOISE_SLICES);
    for (size_t i = 0; i < most_runs * NOISE_SLICES; i++)
        even[i] = 1;
    g_autofree double *old = time_slices_by_clock(&comparison->sides[BEFORE]);
    g_autofree double *new = time_slices_by_clock(&comparison->sides[AFTER]);
    for (int side = BEFORE; comparison->unit != COMPARISON_SHARES && side <= AFTER; side++) {
        trial.sides[side].own = side == BEFORE ? old : new;
        trial.sides[side].all = even;
        /* A job that runs to its end has the same CPU time, however unevenly it gets it. */
        trial.sides[side].has_times &= comparison->is_fixed_length;
    }
    judge(&trial, &comparison->whole);
}
