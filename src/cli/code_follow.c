#include "cli/code_follow.h"

#include "base/clock.h"
#include "cli/supervise.h"

struct follower {
    struct code_log *log;
    struct code_list *list; /* NULL to print nothing */
    uint32_t next_code;
};

static void add_code(void *context, struct runtime_process *process, struct code *code)
{
    code_log_add(((struct follower *)context)->log, process, code);
}

static void print_new_code(void *context)
{
    struct follower *follower = context;
    const struct profile *profile = follower->log->profile;
    struct code_list *list = follower->list;
    if (!list || follower->next_code == profile->codes->len || ferror(list->printer.stream))
        return;
    listing_index_update(list->index);
    for (; follower->next_code < profile->codes->len; follower->next_code++)
        if (code_list_matches(profile, follower->next_code, follower->log->choice))
            code_list_add(list, follower->next_code);
    fflush(list->printer.stream);
}

bool code_follow(char **command, struct runtime_options runtimes, struct code_log *log,
                 struct code_list *list, int *status, GError **error)
{
    struct follower follower = {log, list, .next_code = log->profile->codes->len};
    struct supervision supervision = {.is_launched = true};
    runtimes.wants_all_code = true;
    /* The sampler is there for its news of mappings and processes. */
    struct recorder_options options = {
        .command = command,
        .signal_mask = &supervision.original_mask,
        .hz = 1,
        .is_paused = true,
        .runtimes = runtimes,
        .on_code = add_code,
        .on_batch = print_new_code,
        .context = &follower,
    };
    g_autofree char *directory = g_get_current_dir();
    log->profile->info.directory = profile_string(log->profile, directory, strlen(directory));
    log->start_time = clock_now();
    supervision_begin(&supervision);
    AUTO(recorder) recorder = recorder_start(&options, error);
    if (!recorder)
        return false;
    supervision_run(&supervision, recorder);
    recorder_finish(recorder, NULL);
    print_new_code(&follower);
    const GPtrArray *warnings = recorder_warnings(recorder);
    for (size_t i = 0; i < warnings->len; i++)
        profile_warn(log->profile, "%s", (const char *)warnings->pdata[i]);
    *status = supervision_end(&supervision, recorder);
    return true;
}
