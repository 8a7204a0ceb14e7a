#include "view/compare/common_shift.h"

#include <math.h>

#include "base/containers/search.h"

enum {
    LEAST_SAMPLES = 16,   /* in both runs together, for a function to have a say */
    LEAST_FUNCTIONS = 10, /* fewer might well have changed together */
};

/* From each label to its self samples. */
static GHashTable *sum_by_label(const struct profile *profile, double *all)
{
    g_autofree uint64_t *self = g_new0(uint64_t, profile->functions->len);
    const struct sample_sums *samples = profile_sums(profile);
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        uint32_t location = profile_stack(profile, id)->location;
        self[profile_source(profile, profile_location(profile, location)->source)->function] +=
            samples->by_stack[id];
    }
    *all = samples->weight;
    GHashTable *sums = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        char *label = (char *)profile_function(profile, id)->label;
        if (self[id])
            g_hash_table_insert(
                sums, label,
                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(sums, label)) + self[id]));
    }
    return sums;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

struct common_shift common_shift_find(const struct runs sides[2])
{
    double all[2] = {0};
    g_autoptr(GHashTable) old = sum_by_label(sides[0].profile, &all[0]);
    g_autoptr(GHashTable) new = sum_by_label(sides[1].profile, &all[1]);
    g_autoptr(GArray) factors = g_array_new(false, false, sizeof(double));
    GHashTableIter each;
    g_hash_table_iter_init(&each, old);
    for (void *label, *sum; g_hash_table_iter_next(&each, &label, &sum);) {
        double before = GPOINTER_TO_SIZE(sum);
        double after = GPOINTER_TO_SIZE(g_hash_table_lookup(new, label));
        if (after > 0 && before + after >= LEAST_SAMPLES)
            g_array_append_vals(factors, &(double){after / all[1] / (before / all[0])}, 1);
    }
    if (factors->len < LEAST_FUNCTIONS)
        return (struct common_shift){1, 1};
    /* The median lies between these ranks, at two deviations. */
    g_array_sort(factors, compare_numbers);
    size_t rank = factors->len / 2.0 - sqrt(factors->len);
    struct common_shift shift = {g_array_index(factors, double, rank),
                                 g_array_index(factors, double, factors->len - 1 - rank)};
    return shift.low > 1 || shift.high < 1 ? shift : (struct common_shift){1, 1};
}
