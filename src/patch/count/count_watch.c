#include "patch/count/count_watch.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/files/user.h"
#include "cover/analysis/selection.h"
#include "coverage/coverage.h"
#include "patch/count/counted_process.h"
#include "patch/subject.h"

#define BETWEEN_STOPS (2 * MILLISECOND)

struct watched {
    struct counted_process *counted;
    uint64_t start_time; /* tells one program of the process from the next */
    GHashTable *files;   /* of the mappings that were searched, each with what keeps it alive */
    GHashTable *codes;   /* the addresses of its native functions */
};

struct count_watch {
    const struct watch_options *options;
    struct start_hold *start;
    struct count_results *results;
    GHashTable *processes; /* by id */
    uid_t user;
    atomic_bool is_ending;
};

static void destroy_watched(void *pointer)
{
    g_autofree struct watched *watched = pointer;
    counted_process_destroy(watched->counted);
    g_hash_table_unref(watched->files);
    g_hash_table_unref(watched->codes);
}

struct count_watch *count_watch_create(const struct watch_options *options,
                                       struct start_hold *start)
{
    struct count_watch *watch = g_new(struct count_watch, 1);
    *watch =
        (struct count_watch){options, start, count_results_create(),
                             .processes = g_hash_table_new_full(NULL, NULL, NULL, destroy_watched)};
    return watch;
}

void count_watch_destroy(struct count_watch *watch)
{
    g_hash_table_unref(watch->processes);
    count_results_destroy(watch->results);
    g_free(watch);
}

static struct watched *watched_of(struct count_watch *watch, struct runtime_process *process)
{
    void *key = GINT_TO_POINTER(process->target.pid);
    struct watched *watched = g_hash_table_lookup(watch->processes, key);
    if (watched && watched->start_time == process->start_time)
        return watched;
    watched = g_new(struct watched, 1);
    *watched = (struct watched){
        counted_process_create(process, watch->results), process->start_time,
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)shared_ranges_release),
        g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(watch->processes, key, watched);
    return watched;
}

static void add(struct count_watch *watch, struct runtime_process *process, struct code *code,
                bool is_late)
{
    const struct watch_choice *choice = &watch->options->choice;
    if (watch->is_ending || !selection_has(choice->only, choice->except, &code->function))
        return;
    watch->user = user_narrow(watch->user, process->target.uid);
    counted_process_add(watched_of(watch, process)->counted, code, is_late);
}

void count_watch_load(void *context, struct runtime_process *process, struct code *code,
                      G_GNUC_UNUSED bool is_late)
{
    /* An edit's own versions are announced, but hold no addresses. */
    if (code->kind != CODE_STUB && code->kind != CODE_UNKNOWN && code->kind != CODE_INTERPRETED &&
        address_space_code(&process->space, code->address) == code)
        add(context, process, code, true);
}

void count_watch_unload(void *context, struct code *code, G_GNUC_UNUSED uint64_t time)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ((struct count_watch *)context)->processes);
    for (struct watched *watched; g_hash_table_iter_next(&iterator, NULL, (void **)&watched);)
        counted_process_retire(watched->counted, code);
}

void count_watch_forget(void *context, pid_t pid, pid_t tid)
{
    if (!tid)
        g_hash_table_remove(((struct count_watch *)context)->processes, GINT_TO_POINTER(pid));
}

static void search_file(struct count_watch *watch, struct runtime_process *process,
                        const struct mapping *mapping, bool is_late)
{
    struct watched *watched = watched_of(watch, process);
    g_autofree char *name = g_path_get_basename(mapping->elf->path);
    for (const char *const *pattern = watch->options->choice.only; *pattern; pattern++) {
        g_autoptr(GPtrArray) codes = subject_native_code(process, *pattern, name);
        for (size_t i = 0; i < codes->len; i++) {
            struct code *code = codes->pdata[i];
            bool is_held = watch->start && watch->start->address - code->address < code->size;
            if (!is_held && g_hash_table_add(watched->codes, GSIZE_TO_POINTER(code->address)))
                add(watch, process, code, is_late);
        }
    }
}

static void search_files(struct count_watch *watch, struct runtime_process *process,
                         bool is_at_start)
{
    struct watched *watched = watched_of(watch, process);
    const struct range_map *map = process->space.mappings->map;
    for (const struct range *range = range_map_next(map, 0); range;
         range = range_map_next(map, range->end)) {
        const struct mapping *mapping = range->value;
        if (!mapping->elf || g_hash_table_contains(watched->files, mapping))
            continue;
        g_hash_table_insert(watched->files, range->value,
                            address_space_share_mappings(&process->space));
        /* The constructors of libraries run before the program starts. */
        const char *path = mapping->elf->path;
        if (watch_options_take_file(watch->options, &process->target, path, NULL))
            search_file(watch, process, mapping,
                        !is_at_start || !watch_options_is_program(&process->target, path));
    }
}

void count_watch_visit(void *context, struct runtime_process *process)
{
    struct count_watch *watch = context;
    struct counted_process *counted = watched_of(watch, process)->counted;
    bool is_at_start = watch->start && watch->start->pid == process->target.pid;
    if (watch->is_ending)
        counted_process_retire_all(counted);
    else
        search_files(watch, process, is_at_start);
    while (counted_process_update(counted) && (is_at_start || watch->is_ending))
        g_usleep(BETWEEN_STOPS / MICROSECOND);
    if (is_at_start)
        start_hold_release(g_steal_pointer(&watch->start));
}

void count_watch_end(struct count_watch *watch)
{
    watch->is_ending = true;
}

size_t count_watch_write(struct count_watch *watch, FILE *stream)
{
    g_hash_table_remove_all(watch->processes);
    size_t count = count_results_write(watch->results, stream);
    if (count > 0)
        coverage_write_user(stream, watch->user);
    return count;
}
