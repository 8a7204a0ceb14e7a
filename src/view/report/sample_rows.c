#include "view/report/sample_rows.h"

#include "view/counts.h"
#include "view/report/pools.h"

static void add_sample(const struct profile *profile, struct breakdown_row *row,
                       const struct profile_sample *sample)
{
    row->total = row->self += sample->weight;
    row->by_state[sample->state] += sample->weight;
    if (profile->events->len) {
        counts_add(profile, row->self_counts, sample->counts);
        counts_add(profile, row->total_counts, sample->counts);
    }
    if (!(profile_stack(profile, sample->stack)->flags & PROFILE_STACK_TRUNCATED))
        row->complete += sample->weight;
}

/* For each thread, the one whose row it has: for a process, its first. */
static uint32_t *find_leaders(const struct profile *profile, bool by_process)
{
    AUTO_CLEAR(id_table) firsts = {0};
    uint32_t *leaders = g_new0(uint32_t, profile->threads->len);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        uint32_t *first = id_table_slot(&firsts, thread->pid,
                                        profile_string_number(profile_process_name(profile, id)));
        *first = *first ?: id;
        leaders[id] = by_process ? *first : id;
    }
    return leaders;
}

static const char *name_row(const struct profile *profile, struct breakdown *breakdown,
                            uint32_t leader, bool is_pool)
{
    const char *name = breakdown->trait == BREAKDOWN_PROCESS
                           ? profile_process_name(profile, leader)
                           : profile_thread(profile, leader)->name;
    g_autofree char *pool = is_pool ? pools_name(name) : NULL;
    return pool    ? text_table_add(&breakdown->names, pool, strlen(pool))
           : *name ? name
                   : "[unknown]";
}

void sample_rows_sum_threads(const struct profile *profile, struct breakdown *breakdown)
{
    g_autofree uint32_t *leaders =
        breakdown->trait == BREAKDOWN_POOL
            ? pools_find_leaders(profile)
            : find_leaders(profile, breakdown->trait == BREAKDOWN_PROCESS);
    g_autofree uint32_t *numbers = g_new0(uint32_t, profile->threads->len);
    g_autofree uint32_t *members = g_new0(uint32_t, profile->threads->len);
    for (uint32_t id = 0; breakdown->trait == BREAKDOWN_POOL && id < profile->threads->len; id++)
        members[leaders[id]] += profile_sums(profile)->has_thread[id];
    FOR_EACH_SAMPLE (profile, sample) {
        uint32_t leader = leaders[sample->thread];
        if (!numbers[leader])
            numbers[leader] = breakdown_add_row(
                profile, breakdown, name_row(profile, breakdown, leader, members[leader] > 1),
                &(struct frame){.thread = leader});
        struct breakdown_row *row = breakdown_row(breakdown, numbers[leader] - 1);
        row->members = members[leader];
        add_sample(profile, row, sample);
    }
}

void sample_rows_sum_activities(const struct profile *profile, const struct activities *activities,
                                struct breakdown *breakdown)
{
    AUTO_CLEAR(id_table) numbers = {0};
    FOR_EACH_SAMPLE (profile, sample) {
        enum activity activity = activities_of(activities, sample);
        uint32_t code = activity == ACTIVITY_PROGRAM ? activities->stacks[sample->stack].code : 0;
        const char *tier = code ? profile_code(profile, code)->tier : NULL;
        uint32_t *number = id_table_slot(&numbers, (uintptr_t)tier, activity + 1);
        if (!*number) {
            g_autofree char *text = g_strjoin(": ", activity_name(activity), tier, NULL);
            const char *name = text_table_add(&breakdown->names, text, strlen(text));
            for (size_t i = 0; i < breakdown->rows->len; i++)
                *number = breakdown_row(breakdown, i)->name == name ? i + 1 : *number;
            *number =
                *number
                    ?: breakdown_add_row(profile, breakdown, name, &(struct frame){.code = code});
            breakdown_row(breakdown, *number - 1)->activity = activity;
        }
        add_sample(profile, breakdown_row(breakdown, *number - 1), sample);
    }
}
