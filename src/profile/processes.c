#include "profile/processes.h"

#include <string.h>

static const char *program_of_command(struct profile *profile)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(profile->info.command, NULL, &words, NULL))
        return profile_string(profile, "", 0);
    return profile_string(profile, basename(words[0]), strlen(basename(words[0])));
}

static bool has_one_process(const struct profile *profile)
{
    for (uint32_t id = 2; id < profile->threads->len; id++)
        if (profile_thread(profile, id)->pid != profile_thread(profile, 1)->pid)
            return false;
    return true;
}

/*
 * The rows of a process follow one that has its pid as tid, its program's name and no samples. A
 * file that lacks it has only the main thread's last name, or the command.
 */
void processes_name(struct profile *profile)
{
    const bool *is_sampled = profile_sums(profile)->has_thread;
    AUTO_CLEAR(id_table) main_threads = {0};
    for (uint32_t id = 1; id < profile->threads->len; id++)
        if (profile_thread(profile, id)->tid == profile_thread(profile, id)->pid)
            *id_table_slot(&main_threads, profile_thread(profile, id)->pid, 0) = id;

    const char *command = has_one_process(profile) ? program_of_command(profile) : "";
    AUTO_CLEAR(id_table) programs = {0};
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        uint32_t *program = id_table_slot(&programs, thread->pid, 0);
        if (!*program && thread->tid == thread->pid && !is_sampled[id])
            *program = id;
        uint32_t source = *program ?: id_table_get(&main_threads, thread->pid, 0);
        profile->process_names->pdata[id] =
            (char *)(source ? profile_thread(profile, source)->name : command);
    }
}
