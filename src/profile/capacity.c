#include "profile/capacity.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

static bool check(uint64_t sum, uint64_t limit, const char *what, GError **error)
{
    return sum <= limit ||
           error_set(error,
                     "the %s add up to more than %s, which is too many to count exactly; scale "
                     "them down, or read fewer at once",
                     what, TEXT_COUNT(limit));
}

bool capacity_check(const struct profile *profile, GError **error)
{
    const struct profile_totals *totals = &profile->totals;
    const struct sample_sums *sums = profile_sums(profile);
    uint64_t samples = capacity_add(capacity_add(totals->lost, totals->unfocused), sums->weight);
    for (uint32_t id = 1; id < profile->streams->len; id++) {
        g_autofree char *what = g_strconcat("samples of ", profile_stream(profile, id)->name, NULL);
        if (!check(sums->by_stream[id], INT64_MAX, what, error))
            return false;
    }
    for (size_t event = 0; event < profile->events->len; event++) {
        g_autofree char *what =
            g_strconcat("counts of ", profile_event(profile, event)->name, NULL);
        if (!check(sums->counts[event], INT64_MAX, what, error))
            return false;
    }
    /* Exports also give samples as nanoseconds. */
    uint64_t period = profile->info.requested_hz ? SECOND / profile->info.requested_hz : 0;
    uint64_t others = MAX(MAX(totals->throttled, totals->captured), totals->taken);
    return check(MAX(samples, others), MIN(CAPACITY_SAMPLES, INT64_MAX / MAX(period, 1)), "samples",
                 error);
}
