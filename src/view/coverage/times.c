#include "view/coverage/times.h"

/* Generated code of another run has other addresses in it, so its bytes cannot be compared. */
static bool is_same_code(const struct profile *left_profile, const struct profile_code *left,
                         const struct profile *right_profile, const struct profile_code *right)
{
    if (left->kind != right->kind || left->size != right->size)
        return false;
    if (left->kind == CODE_NATIVE && left->address != right->address)
        return false;
    return g_str_equal(left->tier, right->tier) &&
           g_str_equal(coverage_symbol(profile_function(left_profile, left->function)),
                       coverage_symbol(profile_function(right_profile, right->function)));
}

double *coverage_times(const struct coverage *coverage, const struct coverage_function *function,
                       const struct listing_index *recording)
{
    const struct profile *profile = listing_index_profile(recording);
    size_t whole = function->blocks->len;
    g_autofree double *times = g_new0(double, whole + 1);
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        if (!is_same_code(coverage->profile, coverage_code(coverage, function), profile,
                          profile_code(profile, id)))
            continue;
        size_t count;
        const struct listing_hit *hits = listing_index_hits(recording, id, &count);
        for (const struct listing_hit *hit = hits; hit < hits + count; hit++) {
            const struct coverage_block *block =
                coverage_block_at(function, profile_location(profile, hit->location)->offset);
            double seconds = (double)hit->samples / profile->info.requested_hz;
            times[whole] += seconds;
            if (block)
                times[block - (const struct coverage_block *)function->blocks->data] += seconds;
        }
    }
    return times[whole] > 0 ? g_steal_pointer(&times) : NULL;
}
