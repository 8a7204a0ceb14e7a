#include "runtime/perf_files/dump_feed.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "base/text.h"
#include "runtime/perf_files/jitdump.h"
#include "runtime/perf_files/perf_map.h"
#include "runtime/perf_files/trust.h"
#include "runtime/perf_files/untimed.h"

/* A time further than this beyond a recorded process's own is on some other clock. */
#define LONGEST_RECORDING (SECOND * 60 * 60 * 24)

enum {
    RECENT_LOADS = 8
};

struct dump_feed {
    struct runtime_process *process;
    char *path;
    uint64_t inode;
    struct jitdump_reader reader;
    uint64_t last_poll;
    uint32_t writer; /* the pid in the first record, which may be of another namespace */
    bool is_inherited, is_asleep;
    bool shares_clock; /* of a recorded process: its samples are on CLOCK_MONOTONIC */
    uint64_t mistimed, reused;
    uint64_t recent[RECENT_LOADS]; /* digests of the last few loads */
    size_t load_count;
};

struct origin {
    struct jitdump_file *file;
    struct jitdump_records records;
    const struct dialect *dialect;
};

static void add_line(void *context, uint32_t offset, const char *file, uint32_t line)
{
    struct code *code = context;
    if (!code->sources)
        code->sources = source_table_create();
    struct source source = {.file = file, .line = line};
    source_table_mark(code->sources, offset, line ? source_table_add(code->sources, source) : 0);
}

static void fetch_details(struct code *code)
{
    const struct origin *origin = code->origin.data;
    const struct jitdump_records *records = &origin->records;
    code->bytes = jitdump_read_bytes(origin->file, records);
    if (!origin->dialect->has_useless_cfi)
        code->cfi = jitdump_read_cfi(origin->file, records, code->address, code->size, arch_host());
    const char *script = origin->dialect->garbles_file_names ? code->function.file : NULL;
    jitdump_read_lines(origin->file, records, code->size, script, add_line, code);
}

static void release_origin(void *origin)
{
    jitdump_file_release(((struct origin *)origin)->file);
    g_free(origin);
}

static struct code *create_code(const struct dump_feed *feed,
                                const struct jitdump_function *function)
{
    struct code *code = code_label_create_code(&function->label, function->address, function->size);
    struct origin origin = {jitdump_file_retain(feed->reader.file), function->records,
                            function->label.dialect};
    code->origin =
        (struct code_origin){fetch_details, release_origin, g_memdup2(&origin, sizeof origin)};
    return code;
}

/* A deleted file can still be had through the producer's own descriptor. */
static int open_by_descriptor(pid_t pid, const char *plain_path)
{
    g_autofree char *deleted = g_strconcat(plain_path, " (deleted)", NULL);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        if (path && (g_str_equal(path, deleted) || g_str_equal(path, plain_path)))
            return file_open_regular(link);
    }
    return -1;
}

static int open_dump(const struct target *target, const char *path, const char **objection)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    AUTO_CLOSE int folder = target_open_folder(target, parent);
    AUTO_CLOSE int fd = trust_open(target, folder, name, objection);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && !trust_is_stale(target, &status))
        return g_steal_fd(&fd);
    if (fd >= 0)
        *objection = "is older than the process";
    AUTO_CLOSE int own = open_by_descriptor(target->pid, path);
    if (own < 0 || (fstat(own, &status) == 0 && trust_owner(target, &status)))
        return g_steal_fd(&own);
    *objection = TRUST_WRONG_OWNER;
    return -1;
}

static struct dump_feed *create(struct runtime_process *process, struct jitdump_file *file,
                                const char *path, uint64_t inode)
{
    struct dump_feed *feed = g_new(struct dump_feed, 1);
    *feed = (struct dump_feed){.process = process, .path = g_strdup(path), .inode = inode};
    jitdump_reader_init(&feed->reader, file);
    return feed;
}

struct dump_feed *dump_feed_open(struct runtime_process *process, const struct map_entry *entry)
{
    g_autofree char *path = map_entry_plain_path(entry);
    const char *objection = "was gone before it could be opened";
    int fd = open_dump(&process->target, path, &objection);
    if (fd < 0) {
        runtime_warn(process->host,
                     "%s %s, so its code has no names; have the program write it to a folder of "
                     "its own, and keep it",
                     path, objection);
        return NULL;
    }
    struct jitdump_file *file = jitdump_file_from_fd(fd);
    struct dump_feed *feed = create(process, file, path, entry->inode);
    jitdump_file_release(file);
    return feed;
}

struct dump_feed *dump_feed_fork(const struct dump_feed *parent, struct runtime_process *child)
{
    struct dump_feed *feed = create(child, parent->reader.file, parent->path, parent->inode);
    feed->is_inherited = feed->is_asleep = true;
    return feed;
}

void dump_feed_replay(struct runtime_process *process, int fd, const char *path, bool shares_clock)
{
    struct jitdump_file *file = jitdump_file_from_fd(fd);
    struct dump_feed *feed = create(process, file, path, 0);
    jitdump_file_release(file);
    feed->shares_clock = shares_clock;
    dump_feed_poll(feed);
    dump_feed_report(feed, true);
    dump_feed_destroy(feed);
}

void dump_feed_destroy(struct dump_feed *feed)
{
    jitdump_reader_clear(&feed->reader);
    g_free(feed->path);
    g_free(feed);
}

bool dump_feed_reads(const struct dump_feed *feed, const struct map_entry *entry)
{
    g_autofree char *path = map_entry_plain_path(entry);
    return feed->inode == entry->inode && g_str_equal(feed->path, path);
}

/* After a fork, two processes may write to one dump. */
static bool is_of_this_process(struct dump_feed *feed, const struct jitdump_function *function)
{
    const struct runtime_process *process = feed->process;
    if (!feed->writer)
        feed->writer = function->pid;
    if (function->pid == (uint32_t)process->target.own_pid)
        return true;
    if (!feed->is_inherited)
        return function->pid == feed->writer || function->pid == 0;
    /* What the parent compiled before the fork but had not written out by then. */
    const struct code *known = address_space_code(&process->space, function->address);
    return function->time < process->target.start_time &&
           (!known || known->load_time < function->time);
}

static bool is_repeat(struct dump_feed *feed, const struct jitdump_function *function)
{
    if (!function->label.dialect->repeats_loads)
        return false;
    uint64_t digest = function->address << 32 |
                      id_table_hash(function->size, g_str_hash(function->label.function.name));
    for (size_t i = 0; i < RECENT_LOADS; i++)
        if (feed->recent[i] == digest)
            return true;
    feed->recent[feed->load_count++ % RECENT_LOADS] = digest;
    return false;
}

/* Headers lie about their clock, so believe any time that could be on ours, and no other. */
static bool is_on_our_clock(const struct dump_feed *feed, uint64_t time, uint64_t now)
{
    if (feed->process->target.is_recorded)
        return feed->shares_clock && time > 0 && time < feed->process->time + LONGEST_RECORDING;
    uint64_t start = feed->is_inherited ? 0 : feed->process->target.start_time;
    return time > 0 && time < now + SECOND && time + SECOND > start;
}

static void publish_untimed(struct dump_feed *feed, const GPtrArray *codes)
{
    feed->mistimed += codes->len;
    /* In what was written before we came, the last word on each address stands. */
    if (feed->last_poll || !feed->process->was_running)
        feed->reused += untimed_mark_reuse(codes);
    for (size_t i = 0; i < codes->len; i++)
        runtime_publish(feed->process, codes->pdata[i]);
}

void dump_feed_poll(struct dump_feed *feed)
{
    if (feed->is_asleep)
        return;
    uint64_t began = clock_now();
    g_autoptr(GPtrArray) untimed = g_ptr_array_new_with_free_func(image_release);
    for (struct jitdump_function function; jitdump_next(&feed->reader, &function);) {
        if (function.size == 0 || !is_of_this_process(feed, &function) ||
            code_label_is_known(&function.label, feed->process) || is_repeat(feed, &function))
            continue;
        AUTO(code) code = create_code(feed, &function);
        bool is_timed = is_on_our_clock(feed, function.time, clock_now());
        code->load_time = is_timed ? function.time : feed->last_poll;
        if (function.moved_from)
            runtime_retire(feed->process, function.moved_from, function.moved_from + function.size,
                           code->load_time);
        if (is_timed)
            runtime_publish(feed->process, code);
        else
            g_ptr_array_add(untimed, g_steal_pointer(&code));
    }
    publish_untimed(feed, untimed);
    feed->last_poll = began;
}

void dump_feed_wake(struct dump_feed *feed)
{
    if (feed->is_asleep) {
        feed->is_asleep = false;
        dump_feed_poll(feed);
    }
}

void dump_feed_report(const struct dump_feed *feed, bool tail_matters)
{
    if (feed->is_inherited)
        return;
    struct runtime_host *host = feed->process->host;
    enum jitdump_stop reason = feed->reader.stop;
    g_autofree char *stop = jitdump_describe_stop(&feed->reader);
    if (stop && (tail_matters || (reason != JITDUMP_TORN && reason != JITDUMP_NO_HEADER)))
        runtime_warn(host, "%s: %s", feed->path, stop);
    g_auto(GStrv) oddities = jitdump_describe_oddities(&feed->reader);
    for (char **oddity = oddities; *oddity; oddity++)
        runtime_warn(host, "%s: %s", feed->path, *oddity);
    if (feed->mistimed && !feed->process->target.is_recorded)
        runtime_warn(host,
                     "%s: functions whose times are not on CLOCK_MONOTONIC were dated by when they "
                     "were read: %s",
                     feed->path, TEXT_COUNT(feed->mistimed));
    g_autofree char *reuse = feed->reused ? perf_map_describe_reuse(feed->reused) : NULL;
    if (reuse)
        runtime_warn(host, "%s: %s", feed->path, reuse);
}
