#include "view/compare/noise.h"

#include <glib.h>
#include <math.h>

#include "view/compare/noise_series.h"

/* Two or three runs say little of their spread, so it is pulled towards a usual one. */
#define USUAL_SPREAD 0.05
#define USUAL_SPREAD_FREEDOM 2

struct estimate {
    double variance;
    double freedom; /* its degrees of freedom: how well it is itself known */
};

/* Welch and Satterthwaite's rule. */
static struct estimate add(struct estimate left, struct estimate right)
{
    double sum = left.variance + right.variance;
    double doubt = pow(left.variance, 2) / left.freedom + pow(right.variance, 2) / right.freedom;
    return (struct estimate){sum, doubt > 0 ? sum * sum / doubt : INFINITY};
}

/* Student's two-sided quantile by Wallace's formula, which errs upwards, times the deviation. */
static double bound_of(struct estimate estimate, double false_alarms)
{
    double normal = sqrt(-2 * log(false_alarms)) - 0.4, freedom = MIN(estimate.freedom, 1e6);
    double stretched = normal * (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(stretched * stretched / freedom) * estimate.variance);
}

double noise_student_bound(double variance, double freedom, double false_alarms)
{
    return bound_of((struct estimate){variance, freedom}, false_alarms);
}

static struct noise_series run_of(const struct noise_side *side, size_t run)
{
    size_t start = run % side->runs * NOISE_SLICES;
    return (struct noise_series){side->own + start, side->all + start};
}

static struct estimate over_time(const struct noise_side *side, const struct noise_side *other,
                                 bool is_same_work)
{
    struct estimate sum = {0, INFINITY};
    for (size_t run = 0; side->has_times && run < side->runs; run++) {
        struct noise_series twin = run_of(other, run);
        struct estimate estimate;
        estimate.variance =
            pow(side->unit, 2) * noise_series_variance(run_of(side, run),
                                                       other->has_times ? &twin : NULL,
                                                       is_same_work, &estimate.freedom);
        sum = add(sum, estimate);
    }
    return side->has_times ? sum : (struct estimate){side->counting * pow(side->unit, 2), INFINITY};
}

static double measure_run(const struct noise_side *side, size_t run, bool is_share)
{
    struct noise_series series = run_of(side, run);
    double own = 0, all = 0, all_runs = 0;
    for (size_t i = 0; i < NOISE_SLICES; i++) {
        own += series.own[i];
        all += series.all[i];
    }
    for (size_t i = 0; is_share && i < side->runs * NOISE_SLICES; i++)
        all_runs += side->all[i];
    return own * side->unit * (is_share ? all_runs / all : side->runs);
}

/* The variance between runs is taken to be the same on both sides. */
static struct estimate between_runs(const struct noise_side sides[2], bool is_share)
{
    double squares = 0, freedom = sides[0].runs + sides[1].runs - 2;
    for (const struct noise_side *side = sides; side < sides + 2; side++) {
        double mean = 0;
        for (size_t run = 0; run < side->runs; run++) {
            double value = measure_run(side, run, is_share), step = value - mean;
            mean += step / (run + 1);
            squares += step * (value - mean);
        }
    }
    return (struct estimate){squares / freedom * (1.0 / sides[0].runs + 1.0 / sides[1].runs),
                             freedom};
}

static struct estimate moderate(struct estimate between, const struct noise_side sides[2])
{
    double usual = 0;
    for (const struct noise_side *side = sides; side < sides + 2; side++)
        usual += pow(USUAL_SPREAD * measure_run(side, 0, false), 2) / side->runs;
    double freedom = between.freedom + USUAL_SPREAD_FREEDOM;
    return (struct estimate){
        (between.variance * between.freedom + usual * USUAL_SPREAD_FREEDOM) / freedom, freedom};
}

double noise_bound(const struct noise_side sides[2], struct noise_terms terms)
{
    struct estimate counting = {sides[0].counting * pow(sides[0].unit, 2) +
                                    sides[1].counting * pow(sides[1].unit, 2),
                                INFINITY};
    double least = bound_of(counting, terms.false_alarms);
    if (!sides[0].own || !sides[1].own)
        return least;
    struct estimate within = add(over_time(&sides[0], &sides[1], terms.is_same_work),
                                 over_time(&sides[1], &sides[0], terms.is_same_work));
    if (sides[0].runs + sides[1].runs == 2)
        return MAX(least, bound_of(within, terms.false_alarms));

    /* The runs add what the course of each does not explain. */
    struct estimate between = between_runs(sides, terms.is_share);
    within.variance = MAX(within.variance, counting.variance);
    struct estimate excess = {MAX(0, between.variance - within.variance), between.freedom};
    double bound = MIN(bound_of(add(within, excess), terms.false_alarms),
                       bound_of(add(within, moderate(excess, sides)), terms.false_alarms));
    /* Runs that agree show that what varies within each is the program's own rhythm. */
    return MAX(least, MIN(bound, bound_of(between, terms.false_alarms)));
}
