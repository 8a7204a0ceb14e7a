#include "view/comparison.h"

#include <math.h>

#include "base/sort.h"
#include "view/breakdown.h"

/* How often two runs of one program may show a change somewhere. */
#define FALSE_ALARMS 0.01
/* The rest of the program is a yardstick only if it has this share. */
#define LEAST_YARDSTICK 0.05
#define LEAST_REGRESSION 0.01

static double sample_variance(const struct comparison *comparison, int side, uint64_t samples)
{
    /* One is added so that a count of 0 is not taken for certain. */
    double rest = 1 - (double)samples / (comparison->whole.samples[side] + 1);
    return (samples + 1.0) * rest * pow(comparison->per_sample[side], 2);
}

/* Whether the row also differs, the same way, when both runs are scaled to agree on all else. */
static bool stands_out(const struct comparison *comparison, const struct comparison_row *row)
{
    double share[2], variance = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        double all = comparison->whole.samples[side];
        share[side] = row->samples[side] / all;
        variance += share[side] * (1 - share[side]) / all;
    }
    double shift = copysign(1, comparison_difference(row)) * (share[AFTER] - share[BEFORE]);
    return MIN(share[BEFORE], share[AFTER]) > 1 - LEAST_YARDSTICK || shift > 2 * sqrt(variance);
}

struct comparison_row comparison_judge(const struct comparison *comparison, uint64_t before,
                                       uint64_t after, size_t tried)
{
    struct comparison_row row = {.samples = {before, after}};
    double variance = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        row.amount[side] = row.samples[side] * comparison->per_sample[side];
        variance += sample_variance(comparison, side, row.samples[side]);
    }
    /* Close to the normal quantile for a two-sided FALSE_ALARMS / tried. */
    double deviations = sqrt(2 * log(MAX(tried, 1) / FALSE_ALARMS)) - 0.4;
    double grain = 2 * MAX(comparison->per_sample[BEFORE], comparison->per_sample[AFTER]);
    row.noise = MAX(deviations * sqrt(variance) + grain,
                    comparison->options.tolerance * row.amount[BEFORE]);
    double difference = comparison_difference(&row);
    if (fabs(difference) > row.noise && stands_out(comparison, &row))
        row.verdict = difference > 0 ? COMPARISON_SLOWER : COMPARISON_FASTER;
    return row;
}

/* Leaves out what differs between runs of the same function: addresses, and a script's line. */
static const char *matching_key(struct comparison *comparison, const struct profile *profile,
                                const struct breakdown_row *row)
{
    const struct profile_function *function = profile_function(profile, row->frame.function);
    const char *name = row->name, *colon = strrchr(name, ':');
    bool is_anonymous = !g_ascii_isalpha(function->name[0]) && function->name[0] != '_';
    g_autofree char *shorter = NULL;
    if (g_str_has_prefix(name, "[unknown code at "))
        name = "[unknown code]";
    else if (function->is_script && function->line && colon && !is_anonymous)
        shorter = g_strdup_printf("%.*s)", (int)(colon - name), name);
    name = shorter ?: name;
    return text_table_add(&comparison->names, name, strlen(name));
}

/* Until they are ranked, the rows are in the order of their names' numbers. */
static void add_side(struct comparison *comparison, const struct profile *profile, int side)
{
    AUTO(breakdown) breakdown = breakdown_create(profile, BREAKDOWN_FUNCTION, BREAKDOWN_BY_SELF);
    comparison->whole.samples[side] = breakdown->samples;
    for (size_t i = 0; i < breakdown->rows->len; i++) {
        const struct breakdown_row *found = breakdown_row(breakdown, i);
        uint64_t samples = comparison->options.by_total ? found->total : found->self;
        if (samples == 0)
            continue;
        const char *key = matching_key(comparison, profile, found);
        if (text_table_number(key) > comparison->rows->len)
            g_array_append_vals(comparison->rows, &(struct comparison_row){.name = key}, 1);
        uint64_t *sum = &comparison_row(comparison, text_table_number(key) - 1)->samples[side];
        *sum = MIN(*sum + samples, breakdown->samples);
    }
}

static void choose_unit(struct comparison *comparison, const struct profile *const profiles[2])
{
    int rates = !!profiles[BEFORE]->info.requested_hz + !!profiles[AFTER]->info.requested_hz;
    comparison->unit = comparison->options.by_shares || rates == 1 ? COMPARISON_SHARES
                       : rates == 2                                ? COMPARISON_SECONDS
                                                                   : COMPARISON_SAMPLES;
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct profile *profile = profiles[side];
        double *per_sample = &comparison->per_sample[side];
        /* Lost samples took time too, or a busy recorder would look like a faster program. */
        double taken = comparison->whole.samples[side];
        if (comparison->unit == COMPARISON_SECONDS)
            *per_sample = (1 + profile->totals.lost / taken) / profile->info.requested_hz;
        else
            *per_sample = comparison->unit == COMPARISON_SHARES ? 1 / taken : 1;
    }
}

static int compare_rows(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct comparison_row *left = a, *right = b;
    int by_verdict = (left->verdict == COMPARISON_NOISE) - (right->verdict == COMPARISON_NOISE);
    double excess = fabs(comparison_difference(right)) - fabs(comparison_difference(left));
    return by_verdict ? by_verdict
           : excess   ? (excess > 0 ? 1 : -1)
                      : strcmp(left->name, right->name);
}

struct comparison *comparison_create(const struct profile *before, const struct profile *after,
                                     const struct comparison_options *options)
{
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .options = *options,
        .rows = g_array_new(false, false, sizeof(struct comparison_row)),
    };
    add_side(comparison, before, BEFORE);
    add_side(comparison, after, AFTER);
    choose_unit(comparison, (const struct profile *[]){before, after});

    for (size_t i = 0; i < comparison->rows->len; i++) {
        struct comparison_row *row = comparison_row(comparison, i);
        const char *name = row->name;
        *row = comparison_judge(comparison, row->samples[BEFORE], row->samples[AFTER],
                                comparison->rows->len);
        row->name = name;
        comparison->changed += row->verdict != COMPARISON_NOISE;
    }
    size_t limit = options->limit;
    comparison->shown = limit ? MIN(limit, comparison->rows->len) : comparison->rows->len;
    sort_first(comparison->rows, MAX(comparison->shown, comparison->changed), compare_rows, NULL);
    const uint64_t *all = comparison->whole.samples;
    comparison->whole = comparison_judge(comparison, all[BEFORE], all[AFTER], 1);
    comparison->whole.name = "the whole program";
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    g_array_unref(comparison->rows);
    text_table_clear(&comparison->names);
    g_free(comparison);
}

static bool regresses(const struct comparison *comparison, const struct comparison_row *row,
                      double threshold)
{
    return row->verdict == COMPARISON_SLOWER &&
           comparison_difference(row) > threshold * row->amount[BEFORE] &&
           row->amount[AFTER] >= LEAST_REGRESSION * comparison->whole.amount[AFTER];
}

const struct comparison_row *comparison_regression(const struct comparison *comparison,
                                                   double threshold)
{
    for (size_t i = 0; i < comparison->changed; i++)
        if (regresses(comparison, comparison_row(comparison, i), threshold))
            return comparison_row(comparison, i);
    return regresses(comparison, &comparison->whole, threshold) ? &comparison->whole : NULL;
}
