#include "import/perf_data/processes.h"

#include <time.h>

#include "import/perf_data/perf_map.h"
#include "runtime/perf_files/dump_feed.h"
#include "runtime/perf_files/perf_files.h"

struct process {
    struct perf_data_processes *all;
    struct runtime_process *runtime;
    struct range_map *unopened; /* of struct mapped_file */
    char *dump;                 /* the path of the last one that was read */
    char *program;              /* NULL if not known */
    bool has_looked_for_map;
};

struct mapped_file {
    struct map_entry entry;
    char path[];
};

static void free_process(void *pointer)
{
    struct process *process = pointer;
    runtime_process_destroy(process->runtime, RUNTIME_EXITED);
    range_map_destroy(process->unopened);
    g_free(process->dump);
    g_free(process->program);
    g_free(process);
}

static void free_thread(void *pointer)
{
    struct perf_data_thread *thread = pointer;

    g_free(thread->name);
    g_free(thread);
}

void perf_data_processes_init(struct perf_data_processes *all)
{
    all->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    all->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
}

void perf_data_processes_clear(struct perf_data_processes *all)
{
    g_hash_table_unref(all->threads);
    g_hash_table_unref(all->processes);
}

/* It takes the place of any other with its pid. Samples follow an exit, so that ends nothing. */
static struct process *add_process(struct perf_data_processes *all, pid_t pid,
                                   const struct process *parent, uint64_t time)
{
    struct target target = {.pid = pid, .own_pid = pid, .is_recorded = true, .start_time = time};
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .all = all,
        .program = parent ? g_strdup(parent->program) : NULL,
        .runtime = parent ? runtime_process_fork(parent->runtime, pid, time)
                          : runtime_process_create(all->host, &target, time),
        .unopened = parent ? range_map_copy(parent->unopened)
                           : range_map_create(g_rc_box_acquire, g_rc_box_release),
    };
    g_hash_table_insert(all->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static struct process *process_at(struct perf_data_processes *all, pid_t pid, uint64_t time)
{
    struct process *process = g_hash_table_lookup(all->processes, GINT_TO_POINTER(pid));
    if (!process)
        process = add_process(all, pid, NULL, time);
    runtime_process_advance(process->runtime, time);
    return process;
}

static struct perf_data_thread *add_thread(struct perf_data_processes *all, pid_t pid, pid_t tid,
                                           const char *name)
{
    struct perf_data_thread *thread = g_new(struct perf_data_thread, 1);
    *thread = (struct perf_data_thread){pid, tid, g_strdup(name), ++all->name_count};
    g_hash_table_insert(all->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

struct perf_data_thread *perf_data_processes_thread(struct perf_data_processes *all, pid_t pid,
                                                    pid_t tid)
{
    struct perf_data_thread *thread = g_hash_table_lookup(all->threads, GINT_TO_POINTER(tid));
    return thread && thread->pid == pid ? thread : add_thread(all, pid, tid, tid ? "?" : "swapper");
}

static void follow_fork(struct perf_data_processes *all, const struct perf_record *record)
{
    struct perf_news news = perf_record_news(record);
    /* perf makes up such a record for each process that it finds running. */
    bool is_made_up = record->header.misc & PERF_RECORD_MISC_FORK_EXEC;
    if (news.pid != news.parent_pid && !is_made_up)
        add_process(all, news.pid, process_at(all, news.parent_pid, record->time), record->time);
    add_thread(all, news.pid, news.tid,
               perf_data_processes_thread(all, news.parent_pid, news.parent_tid)->name);
}

static void follow_name(struct perf_data_processes *all, const struct perf_record *record)
{
    struct perf_news news = perf_record_news(record);
    pid_t pid = news.pid, tid = news.tid;
    const char *name = news.name;
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        add_process(all, pid, NULL, record->time)->program = g_strdup(name);
        add_thread(all, pid, tid, name);
        return;
    }
    struct process *process = process_at(all, pid, record->time);
    if (tid == pid && !process->program)
        process->program = g_strdup(name);
    struct perf_data_thread *thread = perf_data_processes_thread(all, pid, tid);
    g_free(thread->name);
    thread->name = g_strdup(name);
    thread->name_serial = ++all->name_count;
}

const char *perf_data_processes_program(struct perf_data_processes *all, pid_t pid)
{
    const struct process *process = g_hash_table_lookup(all->processes, GINT_TO_POINTER(pid));
    return process && process->program ? process->program : pid ? "" : "swapper";
}

static void read_dump(struct process *process, const struct map_entry *entry)
{
    const struct perf_data_processes *all = process->all;
    g_autofree char *path = map_entry_plain_path(entry);
    if (g_strcmp0(path, process->dump) == 0)
        return;
    g_free(process->dump);
    process->dump = g_strdup(path);
    const struct perf_event_attr *attribute = &perf_data_event(all->head, 0)->attribute;
    bool shares_clock = attribute->use_clockid && attribute->clockid == CLOCK_MONOTONIC;
    bool was_refused = false;
    int fd = perf_data_files_open(all->files, process->runtime, path, &was_refused);
    if (fd >= 0)
        dump_feed_replay(process->runtime, fd, path, shares_clock);
    else if (!was_refused)
        perf_data_files_miss(all->files, path);
}

static void follow_map(struct perf_data_processes *all, const struct perf_record *record)
{
    struct perf_news news = perf_record_news(record);
    struct map_entry entry = news.map;
    if (!entry.executable)
        return;
    struct process *process = process_at(all, news.pid, record->time);
    if (perf_files_is_dump(&entry)) {
        read_dump(process, &entry);
        return;
    }
    address_space_map(&process->runtime->space, &entry, NULL);
    size_t path_size = strlen(entry.path) + 1;
    struct mapped_file *file = g_rc_box_alloc(sizeof *file + path_size);
    file->entry = entry;
    file->entry.path = memcpy(file->path, entry.path, path_size);
    range_map_insert(process->unopened, entry.start, entry.end, file);
    g_rc_box_release(file);
}

void perf_data_processes_apply(struct perf_data_processes *all, const struct perf_record *record)
{
    uint32_t type = record->header.type;
    if (type == PERF_RECORD_FORK)
        follow_fork(all, record);
    else if (type == PERF_RECORD_COMM)
        follow_name(all, record);
    else if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
        follow_map(all, record);
}

static bool is_memory(const struct map_entry *entry)
{
    return !map_entry_is_file(entry) || g_str_has_prefix(entry->path, "/memfd:") ||
           g_str_has_prefix(entry->path, "/dev/") || g_str_has_prefix(entry->path, "/anon_");
}

static void discover(void *context, uint64_t address)
{
    struct process *process = context;
    struct perf_data_files *files = process->all->files;
    struct address_space *space = &process->runtime->space;
    const struct range *range = range_map_find(process->unopened, address);
    if (!range)
        return;
    /* Later mappings may have taken parts of it. */
    struct map_entry entry = ((struct mapped_file *)range->value)->entry;
    entry.file_offset += range->start - entry.start;
    entry.start = range->start;
    entry.end = range->end;
    struct elf_image *image = perf_data_files_load(files, &entry);
    if (image) {
        address_space_map(space, &entry, image);
    } else {
        if (!process->has_looked_for_map)
            perf_data_read_map(process->runtime, files, process->dump != NULL);
        process->has_looked_for_map = true;
        if (!address_space_code(space, address) && !is_memory(&entry))
            perf_data_files_miss(files, entry.path);
    }
    range_map_remove(process->unopened, entry.start, entry.end);
}

struct unwind_walk perf_data_processes_walk(struct perf_data_processes *all, pid_t pid,
                                            uint64_t time)
{
    struct process *process = process_at(all, pid, time);
    return (struct unwind_walk){.space = &process->runtime->space,
                                .hooks = {.discover = discover, .context = process},
                                .time = time};
}
