#include "record/target_set.h"

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "base/files/user.h"
#include "target/process_search.h"

void target_set_init(struct target_set *set)
{
    *set = (struct target_set){g_array_new(false, false, sizeof(struct target)),
                               g_array_new(false, false, sizeof(pid_t)),
                               .texts = g_string_chunk_new(256)};
}

void target_set_clear(struct target_set *set)
{
    launch_clear(&set->launch);
    g_array_unref(set->targets);
    g_array_unref(set->pids);
    g_string_chunk_free(set->texts);
}

static void add(struct target_set *set, struct target target)
{
    FOR_EACH_IN (set->pids, pid_t, pid)
        if (*pid == target.pid)
            return;
    g_array_append_val(set->targets, target);
    g_array_append_val(set->pids, target.pid);
}

bool target_set_find(struct target_set *set, pid_t tid, GError **error)
{
    struct target target;
    if (!target_find(&target, tid, error))
        return false;
    add(set, target);
    set->named_count = set->pids->len;
    return true;
}

void target_set_add_descendants(struct target_set *set)
{
    g_autoptr(GArray) pids = process_search_descendants(set->pids);
    struct target target;
    FOR_EACH_IN (pids, pid_t, pid)
        if (target_find(&target, *pid, NULL))
            add(set, target);
}

bool target_set_prepare(struct target_set *set, char **command, const sigset_t *signal_mask,
                        struct runtime_host *host, bool samples_allocations, GError **error)
{
    AUTO_CLEAR(runtime_launch) launch = {.program = launch_find_program(command[0], error)};
    if (!launch.program)
        return false;
    launch.arguments = g_strdupv(command);
    launch.environment = g_get_environ();
    runtime_host_prepare_launch(host, &launch);
    if (samples_allocations && !runtime_launch_may_sample_allocations(&launch, error))
        return error_prefix(error, "cannot sample allocations");

    uint64_t now = clock_now();
    if (!launch_prepare(&set->launch, launch.program, launch.arguments, launch.environment,
                        signal_mask, error))
        return false;
    add(set, (struct target){set->launch.pid, set->launch.pid, geteuid(), .start_time = now});
    set->command = command;
    set->named_count = 1;
    return true;
}

static char *command_line(const struct target_set *set, const struct target *target)
{
    g_auto(GStrv) words = set->command ? g_strdupv(set->command) : target_arguments(target);
    return words ? g_strjoinv(" ", words) : NULL;
}

/* Its file's name, which unlike a process's title holds no arguments. */
static char *program_name(const struct target_set *set, const struct target *target)
{
    g_autofree char *path = set->command ? g_strdup(set->command[0]) : target_link(target, "exe");
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path ? g_path_get_basename(path) : NULL;
}

/* The different texts of the targets, in one. */
static const char *join(struct target_set *set, char *(*describe)(const struct target_set *set,
                                                                  const struct target *target))
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < set->named_count; i++) {
        g_autofree char *text = describe(set, &g_array_index(set->targets, struct target, i));
        if (text && !g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
            g_ptr_array_add(texts, g_steal_pointer(&text));
    }
    g_ptr_array_add(texts, NULL);
    g_autofree char *joined = g_strjoinv("; ", (char **)texts->pdata);
    return g_string_chunk_insert(set->texts, joined);
}

void target_set_describe(struct target_set *set, struct profile_info *info)
{
    info->command = join(set, command_line);
    info->program = join(set, program_name);
    g_autofree char *shared =
        set->named_count ? target_link(&g_array_index(set->targets, struct target, 0), "cwd")
                         : NULL;
    FOR_EACH_IN (set->targets, struct target, target) {
        g_autofree char *directory = target_link(target, "cwd");
        bool is_named = target < &g_array_index(set->targets, struct target, set->named_count);
        if (is_named && g_strcmp0(directory, shared) != 0)
            g_clear_pointer(&shared, g_free);
        info->user = user_narrow(info->user, target->uid);
    }
    /* Any user's program may have named the source files. */
    if (set->named_count == 0)
        info->user = USER_STRANGER;
    info->directory = shared ? g_string_chunk_insert(set->texts, shared) : NULL;
}

bool target_set_has_ended(const struct target_set *set, int *status)
{
    *status = 0;
    if (set->command)
        return launch_has_ended(&set->launch, status);
    for (size_t i = 0; i < set->named_count; i++)
        if (!target_has_ended(g_array_index(set->pids, pid_t, i)))
            return false;
    return true;
}
