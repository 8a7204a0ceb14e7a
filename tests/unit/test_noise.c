/* How often the noise bound is passed, on simulated runs of 3,200 samples. */
#include <glib.h>
#include <math.h>

#include "unit.h"
#include "view/compare/noise.h"

enum {
    PER_SLICE = 50,
    SAMPLES = PER_SLICE * NOISE_SLICES,
    MOST_RUNS = 4,
    TRIALS = 200,
};

struct model {
    double share;
    double burst;      /* the mean length, in samples, of a stay in one function; or 0 */
    double rounds;     /* how often the run goes through its phases; or 0 */
    double run_spread; /* the share of each run is off by up to this fraction */
    size_t runs;
    bool is_same_work;
};

static double simulate(GRand *chance, const struct model *model, double share, double *own)
{
    share *= 1 + model->run_spread * g_rand_double_range(chance, -1, 1);
    bool is_inside = g_rand_double(chance) < share;
    double sum = 0;
    for (int i = 0; i < SAMPLES; i++) {
        if (model->rounds)
            is_inside = fmod(model->rounds * i / SAMPLES, 1) < share;
        else if (g_rand_double(chance) * model->burst < 1)
            is_inside = g_rand_double(chance) < share;
        own[i / PER_SLICE] += is_inside;
        sum += is_inside;
    }
    return sum;
}

/* The percentage of trials in which a share that has grown by this factor counts as changed. */
static int alarms(struct model model, double growth)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    size_t runs = MAX(model.runs, 1);
    double all[MOST_RUNS * NOISE_SLICES];
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        all[i] = PER_SLICE;
    int count = 0, trials = model.rounds ? 1 : TRIALS;
    for (int trial = 0; trial < trials; trial++) {
        double own[2][MOST_RUNS * NOISE_SLICES] = {0}, sums[2] = {0}, unit = 1.0 / (runs * SAMPLES);
        struct noise_side sides[2];
        for (int side = 0; side < 2; side++) {
            for (size_t run = 0; run < runs; run++)
                sums[side] += simulate(chance, &model, model.share * (side ? growth : 1),
                                       &own[side][run * NOISE_SLICES]);
            sides[side] = (struct noise_side){
                runs, own[side], all, true, (sums[side] + 1) * (1 - sums[side] * unit), unit};
        }
        count += fabs(sums[1] - sums[0]) * unit >
                 noise_bound(sides, (struct noise_terms){0.003, true, model.is_same_work});
    }
    return 100 * count / trials;
}

UNIT_TEST(equal_runs_seldom_differ_however_bursty_they_are)
{
    const double bursts[] = {0, 10, 100, 300};
    for (size_t i = 0; i < G_N_ELEMENTS(bursts); i++)
        assert_in_range(alarms((struct model){0.3, .burst = bursts[i]}, 1), 0, 1);
}

UNIT_TEST(a_change_is_found_in_steady_and_in_bursty_runs)
{
    assert_in_range(alarms((struct model){.share = 0.3}, 1.25), 90, 100);
    assert_in_range(alarms((struct model){0.3, .burst = 10}, 2), 85, 100);
}

UNIT_TEST(phases_that_both_runs_go_through_are_not_noise)
{
    const double rounds[] = {1, 2, 3, 8, 50};
    for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++) {
        struct model model = {0.3, .rounds = rounds[i], .is_same_work = true};
        assert_int_equal(alarms(model, 1.2), 100);
        assert_int_equal(alarms(model, 2), 100);
    }
}

UNIT_TEST(several_runs_show_a_spread_that_one_cannot)
{
    struct model model = {0.3, .run_spread = 0.15};
    assert_in_range(alarms(model, 1), 15, 100);
    model.runs = 3;
    assert_in_range(alarms(model, 1), 0, 3);
    assert_in_range(alarms(model, 1.8), 90, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_runs_seldom_differ_however_bursty_they_are),
        cmocka_unit_test(a_change_is_found_in_steady_and_in_bursty_runs),
        cmocka_unit_test(phases_that_both_runs_go_through_are_not_noise),
        cmocka_unit_test(several_runs_show_a_spread_that_one_cannot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
