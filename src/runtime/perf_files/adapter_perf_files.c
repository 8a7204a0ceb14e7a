/*
 * The two files by which any JIT can describe its code to perf: a jitdump, which it maps so that we
 * hear of it, and /tmp/perf-PID.map, which we look for. Both are read as they grow.
 */
#include "runtime/perf_files/dump_feed.h"
#include "runtime/perf_files/map_feed.h"
#include "runtime/perf_files/perf_files.h"

extern const struct runtime_adapter adapter_perf_files;

enum {
    MAX_DUMPS = 64
};

struct perf_files {
    struct runtime_process *process;
    GPtrArray *leftovers; /* the recording's: of struct map_file that are to be removed */
    bool has_jit_memory, has_polled;
    GPtrArray *dumps; /* of struct dump_feed */
    struct map_feed map;
    const struct dialect *claimed; /* see perf_files_claim_map() */
};

static void remove_leftover(void *file)
{
    map_file_remove(file);
    map_file_clear(file);
    g_free(file);
}

static bool start(G_GNUC_UNUSED struct runtime_host *host, void **leftovers,
                  G_GNUC_UNUSED GError **error)
{
    *leftovers = g_ptr_array_new_with_free_func(remove_leftover);
    return true;
}

static void stop(void *leftovers)
{
    g_ptr_array_unref(leftovers);
}

static struct perf_files *create(struct runtime_process *process, GPtrArray *leftovers)
{
    struct perf_files *files = g_new(struct perf_files, 1);
    *files = (struct perf_files){
        .process = process,
        .leftovers = leftovers,
        .dumps = g_ptr_array_new_with_free_func((GDestroyNotify)dump_feed_destroy),
    };
    map_feed_init(&files->map, process);
    return files;
}

bool perf_files_is_dump(const struct map_entry *entry)
{
    const char *name = strrchr(entry->path, '/');
    /* JavaScriptCore's is jit-TID-PID-XXXXXX. */
    return name && g_str_has_prefix(name, "/jit-") &&
           g_regex_match_simple("^/jit-(.*\\.dump|\\d+-\\d+-\\w{6})( \\(deleted\\))?$", name,
                                G_REGEX_RAW, 0);
}

static void add_dump(struct perf_files *files, const struct map_entry *entry)
{
    for (size_t i = 0; i < files->dumps->len; i++)
        if (dump_feed_reads(files->dumps->pdata[i], entry))
            return;
    if (files->dumps->len == MAX_DUMPS) {
        runtime_warn(files->process->host,
                     "process %d has over %d jitdumps, so the code in the rest has no names",
                     files->process->target.pid, MAX_DUMPS);
        return;
    }
    struct dump_feed *feed = dump_feed_open(files->process, entry);
    if (feed) {
        g_ptr_array_add(files->dumps, feed);
        files->map.fills_only_gaps = true;
    }
}

/* We look for the map in the present, but hear of mappings a little later. */
static void add_dumps_ahead(struct perf_files *files)
{
    g_autoptr(GArray) entries = maps_read(files->process->target.pid);
    for (size_t i = 0; i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (entry->executable && perf_files_is_dump(entry))
            add_dump(files, entry);
    }
}

static void read_files(struct perf_files *files, bool has_ended)
{
    bool had_map = files->map.file.fd >= 0;
    if (map_file_find(&files->map.file) && !had_map && files->dumps->len == 0)
        add_dumps_ahead(files);
    for (size_t i = 0; i < files->dumps->len; i++)
        dump_feed_poll(files->dumps->pdata[i]);
    map_feed_read(&files->map, has_ended);
}

static void *mapped(void *leftovers, void *state, struct runtime_process *process,
                    const struct map_entry *entry, const struct mapping *mapping)
{
    struct perf_files *files = state ? state : create(process, leftovers);
    if (mapping->elf || g_str_has_prefix(entry->path, "[v")) /* [vdso], [vsyscall] */
        return files;
    bool is_first = !files->has_jit_memory, is_dump = perf_files_is_dump(entry);
    files->has_jit_memory = true;
    if (is_first)
        target_refresh(&process->target); /* it may have entered a namespace since it began */
    if (is_dump)
        add_dump(files, entry);
    else
        map_feed_mapped(&files->map, entry->start, entry->end);
    /* On attach, the runtime's own file may be among the mappings to come, and a poll follows. */
    if ((is_first || is_dump) && (files->has_polled || !process->was_running))
        read_files(files, false);
    return files;
}

static void *fork_files(void *state, struct runtime_process *child)
{
    const struct perf_files *parent = state;
    struct perf_files *files = create(child, parent->leftovers);
    files->has_jit_memory = parent->has_jit_memory;
    for (size_t i = 0; i < parent->dumps->len; i++)
        g_ptr_array_add(files->dumps, dump_feed_fork(parent->dumps->pdata[i], child));
    return files;
}

static void poll_files(void *state)
{
    struct perf_files *files = state;
    files->has_polled = true;
    if (files->has_jit_memory)
        read_files(files, false);
}

static void find_code(void *state, uint64_t address)
{
    struct perf_files *files = state;
    for (size_t i = 0; i < files->dumps->len; i++)
        dump_feed_wake(files->dumps->pdata[i]);
    map_feed_fill_gap(&files->map, address);
}

static void list_code(void *state)
{
    struct perf_files *files = state;
    for (size_t i = 0; i < files->dumps->len; i++)
        dump_feed_wake(files->dumps->pdata[i]);
    read_files(files, false);
    map_feed_fill_all_gaps(&files->map);
}

static bool owns_map(const struct perf_files *files)
{
    const struct map_feed *map = &files->map;
    return files->claimed && map->file.fd >= 0 && !map->file.objection &&
           (map->names.dialect == files->claimed || map->file.offset == 0);
}

static void give_up_map(struct perf_files *files, enum runtime_end end)
{
    struct map_file *file = &files->map.file;
    if (end == RUNTIME_EXECUTED) {
        /* The next program has the same pid, and may be writing to the same file. */
        g_ptr_array_add(files->leftovers, g_memdup2(file, sizeof *file));
        map_file_init(file, NULL);
    } else {
        map_file_remove(file);
    }
}

static void finish(void *state, enum runtime_end end)
{
    struct perf_files *files = state;
    if (files->has_jit_memory || end != RUNTIME_EXECUTED)
        read_files(files, end == RUNTIME_EXITED);
    map_feed_fill_all_gaps(&files->map);

    bool has_map = files->map.file.fd >= 0;
    for (size_t i = 0; i < files->dumps->len; i++)
        dump_feed_report(files->dumps->pdata[i], end != RUNTIME_LEFT && !has_map);
    /* The user can do nothing about a map that we asked for only as a spare. */
    if (files->has_jit_memory && !(owns_map(files) && files->map.fills_only_gaps))
        map_feed_report(&files->map);
    if (owns_map(files))
        give_up_map(files, end);
    map_feed_clear(&files->map);
    g_ptr_array_unref(files->dumps);
    g_free(files);
}

bool perf_files_are_written(const struct runtime_process *process)
{
    const struct perf_files *files = runtime_state_of(process, &adapter_perf_files);
    return files && (files->dumps->len > 0 || files->map.file.fd >= 0);
}

void perf_files_claim_map(struct runtime_process *process, const struct dialect *dialect)
{
    struct perf_files *files = runtime_state_of(process, &adapter_perf_files);
    if (files)
        files->claimed = dialect;
}

void perf_files_demote_map(struct runtime_process *process)
{
    struct perf_files *files = runtime_state_of(process, &adapter_perf_files);
    if (files)
        files->map.fills_only_gaps = true;
}

const struct runtime_adapter adapter_perf_files = {
    .name = "perf-files",
    .start = start,
    .stop = stop,
    .mapped = mapped,
    .fork = fork_files,
    .poll = poll_files,
    .find_code = find_code,
    .list_code = list_code,
    .finish = finish,
};
