#include "view/compare/comparison.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers/sort.h"
#include "base/streams.h"
#include "profile/streams.h"
#include "view/compare/verdict.h"
#include "view/stack_walk.h"

#define LEAST_REGRESSION 0.01

/* Finds the stacks in which each function is innermost, or else outermost among its calls. */
struct collector {
    const struct profile *profile;
    struct comparison *comparison;
    GHashTable *rows_by_label;
    uint32_t *rows_by_function; /* from 1 */
    GArray *depths;             /* for each row, how often the stack at hand holds it */
    GArray *found;
};

static uint32_t row_of(struct collector *collector, uint32_t source)
{
    uint32_t function = profile_source(collector->profile, source)->function;
    uint32_t *number = &collector->rows_by_function[function];
    const char *label = profile_function(collector->profile, function)->label;
    if (!*number)
        *number = GPOINTER_TO_UINT(g_hash_table_lookup(collector->rows_by_label, label));
    if (!*number) {
        GArray *rows = collector->comparison->rows;
        *number = g_array_append_vals(rows, &(struct comparison_row){.name = label}, 1)->len;
        g_hash_table_insert(collector->rows_by_label, (char *)label, GUINT_TO_POINTER(*number));
        g_array_set_size(collector->depths, *number);
    }
    return *number - 1;
}

static uint32_t innermost_source(const struct profile *profile, uint32_t stack)
{
    return profile_location(profile, profile_stack(profile, stack)->location)->source;
}

static void enter_for_self(void *context, uint32_t stack, bool is_sampled)
{
    struct collector *collector = context;
    if (!is_sampled)
        return;
    struct contribution found = {stack,
                                 row_of(collector, innermost_source(collector->profile, stack))};
    g_array_append_val(collector->found, found);
}

/* "[truncated]" is no function, and calls nothing. */
static void count_frames(struct collector *collector, uint32_t stack, int step)
{
    const struct profile *profile = collector->profile;
    for (uint32_t source = innermost_source(profile, stack);
         source && stack != PROFILE_TRUNCATED_STACK;
         source = profile_source(profile, source)->caller) {
        struct contribution found = {stack, row_of(collector, source)};
        int *depth = &g_array_index(collector->depths, int, found.row);
        if (*depth == 0)
            g_array_append_val(collector->found, found);
        *depth += step;
    }
}

static void enter_for_total(void *collector, uint32_t stack, G_GNUC_UNUSED bool is_sampled)
{
    count_frames(collector, stack, 1);
}

static void leave(void *context, uint32_t stack)
{
    struct collector *collector = context;
    if (collector->comparison->options.by_total)
        count_frames(collector, stack, -1);
}

static void judge_functions(struct comparison *comparison)
{
    bool by_total = comparison->options.by_total;
    g_autoptr(GHashTable) rows_by_label = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) depths = g_array_new(false, true, sizeof(int));
    struct contributions contributions[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct profile *profile = comparison->sides[side].profile;
        g_autofree uint32_t *rows_by_function = g_new0(uint32_t, profile->functions->len);
        GArray *found = g_array_new(false, false, sizeof(struct contribution));
        struct collector collector = {profile,          comparison, rows_by_label,
                                      rows_by_function, depths,     found};
        stack_walk(profile, (struct stack_visitor){by_total ? enter_for_total : enter_for_self,
                                                   leave, &collector});
        contributions[side] = (struct contributions){found, by_total};
    }
    verdict_judge(comparison, contributions, (void *)comparison->rows->data, comparison->rows->len);
    g_array_unref(contributions[BEFORE].list);
    g_array_unref(contributions[AFTER].list);
    for (size_t i = comparison->rows->len; i-- > 0;) {
        const struct comparison_row *row = comparison_row(comparison, i);
        comparison->changed += row->verdict != COMPARISON_NOISE;
        if (!row->samples[BEFORE] && !row->samples[AFTER])
            g_array_remove_index_fast(comparison->rows, i);
    }
}

static enum comparison_unit unit_of(const struct profile *profile)
{
    const struct profile_stream *stream = profile_chosen_stream(profile);
    if (!stream)
        return profile->info.requested_hz ? COMPARISON_SECONDS : COMPARISON_SAMPLES;
    return g_str_equal(stream->unit, UNIT_NANOSECONDS) ? COMPARISON_SECONDS
           : g_str_equal(stream->unit, UNIT_BYTES)     ? COMPARISON_BYTES
           : g_str_equal(stream->name, STREAM_OBJECTS) ? COMPARISON_OBJECTS
                                                       : COMPARISON_SAMPLES;
}

static void choose_unit(struct comparison *comparison)
{
    const struct runs *sides = comparison->sides;
    comparison->unit = unit_of(sides[BEFORE].profile);
    if (comparison->options.by_shares || comparison->unit != unit_of(sides[AFTER].profile))
        comparison->unit = COMPARISON_SHARES;
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct profile *profile = sides[side].profile;
        comparison->whole.samples[side] = profile_sums(profile)->weight;
        double *per_sample = &comparison->per_sample[side];
        /* Lost samples took time too, or a busy recorder would look like a faster program. */
        double taken = comparison->whole.samples[side];
        if (comparison->unit == COMPARISON_SECONDS)
            *per_sample =
                (1 + profile->totals.lost / taken) / (double)(profile->info.requested_hz ?: SECOND);
        else
            *per_sample = comparison->unit == COMPARISON_SHARES ? 1 / taken : 1;
        if (comparison->unit != COMPARISON_SHARES)
            *per_sample /= sides[side].list->len;
    }
}

static bool are_within(double left, double right, double fraction)
{
    return fabs(left - right) <= fraction * MAX(left, right);
}

/* Runs of one length are windows on a program that goes on, and what falls into them is chance. */
static void choose_kind(struct comparison *comparison)
{
    const struct runs *sides = comparison->sides;
    double mean[2], slack = comparison->unit == COMPARISON_SHARES ? 0.1 : 0.02;
    for (int side = BEFORE; side <= AFTER; side++)
        mean[side] = (double)comparison->whole.samples[side] / sides[side].list->len /
                     MAX(sides[side].profile->info.requested_hz, 1);
    comparison->is_fixed_length = are_within(sides[BEFORE].duration, sides[AFTER].duration, 0.02);
    comparison->is_same_work =
        !comparison->is_fixed_length && !are_within(mean[BEFORE], mean[AFTER], slack);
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

struct comparison *comparison_create(const struct runs sides[2],
                                     const struct comparison_options *options)
{
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .options = *options,
        .sides = sides,
        .shift = common_shift_find(sides),
        .whole.name = "the whole program",
        .rows = g_array_new(false, false, sizeof(struct comparison_row)),
    };
    choose_unit(comparison);
    choose_kind(comparison);
    verdict_judge_whole(comparison);
    judge_functions(comparison);
    size_t limit = options->limit;
    comparison->shown = limit ? MIN(limit, comparison->rows->len) : comparison->rows->len;
    sort_first(comparison->rows, MAX(comparison->shown, comparison->changed), compare_rows, NULL);
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    g_array_unref(comparison->rows);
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
