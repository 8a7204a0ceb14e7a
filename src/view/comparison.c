#include "view/comparison.h"

#include <math.h>

#include "profile/summary.h"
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
static char *matching_key(const struct profile *profile, const struct breakdown_row *row)
{
    const struct profile_function *function = profile_function(profile, row->frame.function);
    if (g_str_has_prefix(row->name, "[unknown code at "))
        return g_strdup("[unknown code]");
    const char *colon = strrchr(row->name, ':');
    bool is_anonymous = !g_ascii_isalpha(function->name[0]) && function->name[0] != '_';
    if (function->is_script && function->line && colon && !is_anonymous)
        return g_strdup_printf("%.*s)", (int)(colon - row->name), row->name);
    return g_strdup(row->name);
}

static void add_side(struct comparison *comparison, const struct profile *profile, int side,
                     GHashTable *row_numbers)
{
    AUTO(breakdown) breakdown = breakdown_create(profile, BREAKDOWN_FUNCTION, BREAKDOWN_BY_SELF);
    comparison->whole.samples[side] = breakdown->samples;
    for (size_t i = 0; i < breakdown->rows->len; i++) {
        const struct breakdown_row *found = breakdown_row(breakdown, i);
        uint64_t samples = comparison->options.by_total ? found->total : found->self;
        if (samples == 0)
            continue;
        g_autofree char *key = matching_key(profile, found);
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(row_numbers, key));
        if (!number) {
            struct comparison_row row = {.name = g_string_chunk_insert(comparison->names, key)};
            number = g_array_append_val(comparison->rows, row)->len;
            g_hash_table_insert(row_numbers, (char *)row.name, GSIZE_TO_POINTER(number));
        }
        uint64_t *sum = &comparison_row(comparison, number - 1)->samples[side];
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
        double taken = profile_summarize(profile).samples;
        if (comparison->unit == COMPARISON_SECONDS)
            *per_sample = (1 + profile->totals.lost / taken) / profile->info.requested_hz;
        else
            *per_sample =
                comparison->unit == COMPARISON_SHARES ? 1.0 / comparison->whole.samples[side] : 1;
    }
}

static int compare_rows(const void *a, const void *b)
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
        .names = g_string_chunk_new(1 << 14),
    };
    g_autoptr(GHashTable) row_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    add_side(comparison, before, BEFORE, row_numbers);
    add_side(comparison, after, AFTER, row_numbers);
    choose_unit(comparison, (const struct profile *[]){before, after});

    for (size_t i = 0; i < comparison->rows->len; i++) {
        struct comparison_row *row = comparison_row(comparison, i);
        const char *name = row->name;
        *row = comparison_judge(comparison, row->samples[BEFORE], row->samples[AFTER],
                                comparison->rows->len);
        row->name = name;
    }
    g_array_sort(comparison->rows, compare_rows);
    const uint64_t *all = comparison->whole.samples;
    comparison->whole = comparison_judge(comparison, all[BEFORE], all[AFTER], 1);
    comparison->whole.name = "the whole program";
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    g_array_unref(comparison->rows);
    g_string_chunk_free(comparison->names);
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
    for (size_t i = 0; i < comparison->rows->len; i++)
        if (regresses(comparison, comparison_row(comparison, i), threshold))
            return comparison_row(comparison, i);
    return regresses(comparison, &comparison->whole, threshold) ? &comparison->whole : NULL;
}
