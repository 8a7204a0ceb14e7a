#include "target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "target/status.h"

#define PROC_PATH(pid, name) proc_path((char[64]){0}, pid, name)

static const char *proc_path(char buffer[static 64], pid_t pid, const char *name)
{
    snprintf(buffer, 64, "/proc/%d/%s", pid, name);
    return buffer;
}

static char *read_proc(pid_t pid, const char *name, size_t *size)
{
    char *text;
    return g_file_get_contents(PROC_PATH(pid, name), &text, size, NULL) ? text : NULL;
}

/* Reads `count` fields of /proc/PID/stat, numbered as in proc(5). */
static bool stat_fields(pid_t pid, int first, uint64_t *values, int count)
{
    g_autofree char *text = read_proc(pid, "stat", NULL);
    const char *space = text ? strrchr(text, ')') : NULL;
    for (int field = 3; space && field < first + count; field++) {
        space = strchr(space + 1, ' ');
        if (space && field >= first)
            values[field - first] = g_ascii_strtoull(space, NULL, 10);
    }
    return space != NULL;
}

void target_refresh(struct target *target)
{
    if (target->is_recorded)
        return;
    g_autofree char *status = status_read(target->pid);
    if (status) {
        target->own_pid = status_number(status, "NSpid", target->pid);
        target->uid = status_number(status, "Uid", target->uid);
    }
    struct stat root, mounts;
    if (stat(PROC_PATH(target->pid, "root"), &root) == 0 &&
        stat(PROC_PATH(target->pid, "ns/mnt"), &mounts) == 0) {
        struct stat our_root, our_mounts;
        target->has_own_root = stat("/", &our_root) < 0 ||
                               stat("/proc/self/ns/mnt", &our_mounts) < 0 ||
                               root.st_ino != our_root.st_ino || root.st_dev != our_root.st_dev ||
                               mounts.st_ino != our_mounts.st_ino;
    }
}

bool target_has_ended(pid_t pid)
{
    g_autofree char *status = status_read(pid);
    return !status || (status_state(status) == 'Z' && status_number(status, "Threads", 1) <= 1);
}

bool target_find(struct target *target, pid_t pid, GError **error)
{
    *target = (struct target){.pid = pid, .own_pid = pid, .uid = geteuid()};
    g_autofree char *status = status_read(pid);
    uint64_t start_ticks = 0;
    if (!status || !stat_fields(pid, 22, &start_ticks, 1))
        return error_set(error, "there is no process %d; 'ps -e' lists those that run", pid);
    if (target_has_ended(pid))
        return error_set(error, "process %d has already exited; start it again", pid);

    target->pid = status_number(status, "Tgid", pid);
    target_refresh(target);
    uint64_t age = clock_read(CLOCK_BOOTTIME) - start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
    target->start_time = clock_now() - MIN(age, clock_now());

    AUTO_CLOSE int maps = open(PROC_PATH(target->pid, "maps"), O_RDONLY | O_CLOEXEC);
    if (maps >= 0)
        return true;
    if (target->uid != geteuid())
        return error_set_code(error, ERROR_PERMISSION,
                              "no permission for process %d, which belongs to another user (uid "
                              "%u); run jitscope as that user or as root",
                              pid, target->uid);
    return error_set_code(error, ERROR_PERMISSION,
                          "no permission for process %d, which is privileged or not dumpable; "
                          "run jitscope as root",
                          pid);
}

size_t target_read_some(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    if (target->is_recorded)
        return 0;
    struct iovec ours = {buffer, size}, theirs = {(void *)address, size};
    ssize_t got = process_vm_readv(target->pid, &ours, 1, &theirs, 1, 0);
    return got < 0 ? 0 : got;
}

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size)
{
    struct iovec ours = {(void *)bytes, size}, theirs = {(void *)address, size};
    return process_vm_writev(target->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

bool target_force_write(const struct target *target, uint64_t address, const void *bytes,
                        size_t size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", target->pid);
    AUTO_CLOSE int memory = open(path, O_WRONLY | O_CLOEXEC);
    return memory >= 0 && pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static size_t read_memory(void *target, uint64_t address, void *buffer, size_t size)
{
    return target_read_some(target, address, buffer, size);
}

struct memory target_memory(const struct target *target)
{
    return (struct memory){read_memory, (void *)target};
}

static int open_path(const struct target *target, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (!target->has_own_root)
        return open(path, flags);
    AUTO_CLOSE int root = open(PROC_PATH(target->pid, "root"), O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    /* Its absolute links must not lead out into our tree. */
    struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT};
    int fd = syscall(SYS_openat2, root, path, &how, sizeof how);
    return fd < 0 && errno == ENOSYS ? openat(root, path + strspn(path, "/"), flags) : fd;
}

int target_open(const struct target *target, const char *path)
{
    AUTO_CLOSE int handle = open_path(target, path, 0);
    return file_reopen_regular(handle);
}

int target_open_folder(const struct target *target, const char *path)
{
    return open_path(target, path, O_DIRECTORY);
}

static char **read_words(const struct target *target, const char *name)
{
    size_t size = 0;
    g_autofree char *text = read_proc(target->pid, name, &size);
    if (!text || size == 0)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_strv_builder_add(words, text + at);
    return g_strv_builder_end(words);
}

char **target_arguments(const struct target *target)
{
    return read_words(target, "cmdline");
}

char **target_environment(const struct target *target)
{
    return read_words(target, "environ");
}

char *target_link(const struct target *target, const char *name)
{
    return g_file_read_link(PROC_PATH(target->pid, name), NULL);
}

char *target_cgroup(pid_t pid)
{
    return read_proc(pid, "cgroup", NULL);
}

char *target_thread_name(pid_t pid, pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/comm", tid);
    char *text = read_proc(pid, name, NULL);
    if (text && g_str_has_suffix(text, "\n"))
        text[strlen(text) - 1] = '\0';
    return text;
}

char *target_program_name(pid_t pid)
{
    const struct target target = {.pid = pid};
    g_autofree char *name = target_thread_name(pid, pid);
    g_auto(GStrv) words = target_arguments(&target);
    /* The kernel names it after the command, which for a script follows an interpreter and a flag.
     */
    for (size_t i = 0; name && words && words[i] && i < 3; i++) {
        g_autofree char *base = g_path_get_basename(words[i]);
        if (*name && g_str_has_prefix(base, name))
            return g_steal_pointer(&name);
    }
    g_autofree char *path = target_link(&target, "exe");
    return path ? g_path_get_basename(path) : g_steal_pointer(&name);
}

GArray *target_threads(pid_t pid)
{
    GArray *tids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) folder = g_dir_open(PROC_PATH(pid, "task"), 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t tid = g_ascii_strtoll(name, NULL, 10);
        g_array_append_val(tids, tid);
    }
    return tids;
}

void target_add_cpu_ticks(pid_t pid, struct cpu_ticks *ticks)
{
    uint64_t times[4] = {0}; /* utime, stime, cutime, cstime */
    stat_fields(pid, 14, times, 4);
    ticks->user += times[0] + times[2];
    ticks->kernel += times[1] + times[3];
}
