#include "view/report/overview.h"

#include "base/containers/each.h"
#include "view/amount.h"
#include "view/figure.h"

enum {
    MOST_TIERS = 5
};

static void print_tiers(const struct ink *ink, const struct profile *profile,
                        const struct breakdown *breakdown)
{
    size_t count = 0, shown = 0;
    FOR_EACH_IN (breakdown->rows, struct breakdown_row, row)
        count += row->activity == ACTIVITY_PROGRAM;
    FOR_EACH_IN (breakdown->rows, struct breakdown_row, row) {
        if (row->activity != ACTIVITY_PROGRAM || shown == MOST_TIERS)
            continue;
        ink_print(ink, INK_FAINT, "%s%s", shown++ ? ", " : ": ",
                  profile_code(profile, row->frame.code)->tier);
        if (count > 1)
            ink_print(ink, INK_FAINT, " %s", FIGURE_SHARE(row->self, breakdown->samples));
    }
}

void overview_print_activities(const struct ink *ink, const struct profile *profile,
                               const struct activities *activities)
{
    AUTO(breakdown) breakdown = breakdown_by_activity(profile, activities);
    breakdown_rank(breakdown, 0);
    uint64_t sums[ACTIVITY_COUNT] = {0};
    FOR_EACH_IN (breakdown->rows, struct breakdown_row, row)
        sums[row->activity] += row->self;
    ink_print(ink, INK_TITLE, "%7s %9s  Where the time went\n", "Share", amount_heading(profile));
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        if (!sums[activity])
            continue;
        ink_print(ink, INK_PLAIN, "%7s ", FIGURE_SHARE(sums[activity], breakdown->samples));
        ink_print(ink, INK_FAINT, "%9s  ", AMOUNT_CELL(profile, sums[activity]));
        fputs(activity_name(activity), ink->stream);
        if (activity == ACTIVITY_PROGRAM)
            print_tiers(ink, profile, breakdown);
        fputc('\n', ink->stream);
    }
}

void overview_keep_functions(const struct profile *profile, struct breakdown *breakdown)
{
    g_autofree char *idle = g_strdup_printf("[%s]", activity_name(ACTIVITY_IDLE));
    for (size_t i = breakdown->rows->len; i-- > 0;) {
        const struct breakdown_row *row = breakdown_row(breakdown, i);
        if (!(profile_code(profile, row->frame.code)->flags & PROFILE_CODE_ACTIVITY))
            continue;
        breakdown->samples -= g_str_equal(row->name, idle) ? row->self : 0;
        g_array_remove_index_fast(breakdown->rows, i);
    }
}
