#include "export/html/threads.h"

#include "base/binary/bytes.h"
#include "profile/processes.h"
#include "view/activity/own_frames.h"
#include "view/report/pools.h"

static void add_activities(struct html_block *block, const struct profile *profile,
                           const struct activities *activities)
{
    json_t *rows = html_block_array(block, "activities");
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_array_append_new(rows,
                              json_pack("{ss sb}", "name", activity_name(activity), "isOneFrame",
                                        own_frames_name_activity(activity, true)));
    json_object_set_new(block->head, "hasRuntime", json_boolean(activities->has_runtime));
    GByteArray *idle = html_block_column(block, "sampleIdle");
    if (profile->info.is_wall)
        FOR_EACH_SAMPLE (profile, sample)
            bytes_put_uleb(idle, activities_of(activities, sample) == ACTIVITY_IDLE);
}

void html_add_threads(struct html_block *block, const struct profile *profile,
                      const struct activities *activities)
{
    json_t *threads = html_block_array(block, "threads");
    g_autofree uint32_t *leaders = pools_find_leaders(profile);
    for (size_t id = 0; id < profile->threads->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        g_autofree char *pool = leaders[id] != id ? pools_name(thread->name) : NULL;
        enum activity activity = activities->threads[id].activity;
        json_array_append_new(threads, json_pack("{ss ss sI sI si}", "name", thread->name,
                                                 "process", profile_process_name(profile, id),
                                                 "pid", (json_int_t)thread->pid, "tid",
                                                 (json_int_t)thread->tid, "activity",
                                                 activity == ACTIVITY_COUNT ? -1 : (int)activity));
        if (pool) {
            json_object_set_new(json_array_get(threads, id), "pool", json_string(pool));
            json_object_set_new(json_array_get(threads, leaders[id]), "pool", json_string(pool));
        }
    }
    add_activities(block, profile, activities);
}
