/*
 * Like batch means, but with the slowest cosine waves in the place of batches (the "equal-weighted
 * cosine" estimator). A program's quick rhythms, which cancel over a run, then count for little.
 */
#include "view/compare/noise_series.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/search.h"

enum {
    WAVES = 16,
    SLOW_WAVES = 4, /* where the share wanders, quicker ones understate how far */
    MOST_PHASES = 8,
    LEAST_PHASE = NOISE_SLICES / 10,
};

/* Beyond this many times the variance of counting, a share is taken to wander. */
#define STEADY 2.0

struct stretch {
    size_t first, end;
};

static const struct stretch whole_run = {0, NOISE_SLICES};

/* Each slice's samples beyond its part of the stretch's. Returns the share in the stretch. */
static double find_residuals(struct noise_series series, struct stretch stretch, double *residuals)
{
    double own = 0, all = 0;
    for (size_t i = stretch.first; i < stretch.end; i++) {
        own += series.own[i];
        all += series.all[i];
    }
    double share = all > 0 ? own / all : 0;
    for (size_t i = stretch.first; i < stretch.end; i++)
        residuals[i] = series.own[i] - share * series.all[i];
    return share;
}

static double sum_of(const double *values)
{
    double sum = 0;
    for (size_t i = 0; i < NOISE_SLICES; i++)
        sum += values[i];
    return sum;
}

static double wave_variance(const double *residuals, double counting, double *freedom)
{
    double all = 0, slow = 0;
    for (int wave = 1; wave <= WAVES; wave++) {
        /* Chebyshev's recurrence gives the cosines. */
        double step = 2 * cos(M_PI * wave / NOISE_SLICES), sum = 0;
        double now = cos(M_PI * wave / (2 * NOISE_SLICES)), last = now;
        for (size_t i = 0; i < NOISE_SLICES; i++) {
            sum += residuals[i] * now;
            double next = step * now - last;
            last = now;
            now = next;
        }
        all += 2 * sum * sum / WAVES;
        slow += wave <= SLOW_WAVES ? 2 * sum * sum / SLOW_WAVES : 0;
    }
    double quick = (all * WAVES - slow * SLOW_WAVES) / (WAVES - SLOW_WAVES);
    bool wanders = slow > 3 * quick && slow > 2 * STEADY * counting;
    *freedom = wanders ? SLOW_WAVES : WAVES;
    return wanders ? slow : all;
}

static double correlation(const double *left, const double *right, size_t count)
{
    double product = 0, left_squares = 0, right_squares = 0;
    for (size_t i = 0; i < count; i++) {
        product += left[i] * right[i];
        left_squares += left[i] * left[i];
        right_squares += right[i] * right[i];
    }
    return product ? product / sqrt(left_squares * right_squares) : 0;
}

/* About how many slices make up the variation. Two bursts may coincide by chance. */
static double breadth(const double *residuals)
{
    double squares = 0, fourths = 0;
    for (size_t i = 0; i < NOISE_SLICES; i++) {
        squares += pow(residuals[i], 2);
        fourths += pow(residuals[i], 4);
    }
    return fourths ? squares * squares / fourths : 0;
}

static bool move_together(const double *left, const double *right, bool is_same_work)
{
    double likeness = MIN(correlation(left, right, NOISE_SLICES), 0.999);
    double memory = MAX(0, correlation(left, left + 1, NOISE_SLICES - 1) *
                               correlation(right, right + 1, NOISE_SLICES - 1));
    double independent = NOISE_SLICES * (1 - memory) / (1 + memory);
    /* Fisher's test, at four deviations. */
    return MIN(breadth(left), breadth(right)) > 4 &&
           (atanh(likeness) * sqrt(MAX(independent - 3, 0)) > 4 ||
            likeness > (is_same_work ? 0.75 : 0.9));
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double median_size(const double *values)
{
    double sizes[NOISE_SLICES];
    for (size_t i = 0; i < NOISE_SLICES; i++)
        sizes[i] = fabs(values[i]);
    qsort(sizes, NOISE_SLICES, sizeof *sizes, compare_numbers);
    return sizes[NOISE_SLICES / 2];
}

static double share_at(struct noise_series series, size_t slice)
{
    return series.all[slice] > 0 ? series.own[slice] / series.all[slice] : 0;
}

/*
 * This run's half of how the two differ. A phase that grows moves its borders, which is the change
 * and not its noise, so outliers are clipped.
 */
static void subtract_twin(struct noise_series series, struct noise_series twin, double *residuals)
{
    for (size_t i = 0; i < NOISE_SLICES; i++)
        residuals[i] = (share_at(series, i) - share_at(twin, i)) * series.all[i] / M_SQRT2;
    double limit = 4 * median_size(residuals);
    for (size_t i = 0; i < NOISE_SLICES; i++)
        residuals[i] = CLAMP(residuals[i], -limit, limit);
}

/* The unbroken stretches in which the thing runs. Stray samples make none. */
struct phases {
    struct stretch each[NOISE_SLICES / 2];
    size_t count;
};

static struct phases find_phases(struct noise_series series)
{
    struct phases phases = {0};
    double all = sum_of(series.own), inside = 0;
    for (size_t first = 0, i = 0; i <= NOISE_SLICES; i++) {
        if (i < NOISE_SLICES && series.own[i] > 0) {
            inside += series.own[i];
            continue;
        }
        if (inside > 0.01 * all)
            phases.each[phases.count++] = (struct stretch){first, i};
        first = i + 1;
        inside = 0;
    }
    return phases;
}

static size_t length_of(struct stretch stretch)
{
    return stretch.end - stretch.first;
}

/* Whether the twin has the same phases at about the same points, or lacks one long phase. */
static bool has_same_phases(struct noise_series series, const struct phases *own,
                            struct noise_series twin)
{
    struct phases other = find_phases(twin);
    if (own->count == 1 && other.count == 0)
        return length_of(own->each[0]) >= LEAST_PHASE &&
               find_residuals(series, own->each[0], (double[NOISE_SLICES]){0}) > 0.5;
    if (own->count != other.count || own->count > MOST_PHASES)
        return false;
    for (size_t i = 0, slack = LEAST_PHASE / MAX(own->count, 1); i < own->count; i++)
        if (own->each[i].first >= other.each[i].end + slack ||
            other.each[i].first >= own->each[i].end + slack ||
            MAX(length_of(own->each[i]), length_of(other.each[i])) == NOISE_SLICES)
            return false;
    return true;
}

/* The slices at a phase's ends are only partly in it. */
static void find_residuals_within(struct noise_series series, const struct phases *phases,
                                  double *residuals)
{
    memset(residuals, 0, NOISE_SLICES * sizeof *residuals);
    for (const struct stretch *phase = phases->each; phase < phases->each + phases->count; phase++)
        find_residuals(series, (struct stretch){phase->first + 1, phase->end - 1}, residuals);
}

double noise_series_variance(struct noise_series series, const struct noise_series *twin,
                             bool is_same_work, double *freedom)
{
    double residuals[NOISE_SLICES], twin_residuals[NOISE_SLICES];
    double counting = sum_of(series.own) * (1 - find_residuals(series, whole_run, residuals));
    double variance = wave_variance(residuals, counting, freedom);
    if (!twin || variance <= STEADY * counting)
        return variance;

    find_residuals(*twin, whole_run, twin_residuals);
    struct phases phases = find_phases(series);
    if (is_same_work && has_same_phases(series, &phases, *twin))
        find_residuals_within(series, &phases, residuals);
    else if (move_together(residuals, twin_residuals, is_same_work))
        subtract_twin(series, *twin, residuals);
    else
        return variance;
    return wave_variance(residuals, counting, freedom);
}
