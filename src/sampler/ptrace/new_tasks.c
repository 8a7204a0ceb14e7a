#include "sampler/ptrace/new_tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "target/status.h"

/* An id is taken a moment before its owner can be seen. */
#define LONGEST_BIRTH (50 * MILLISECOND)

enum {
    MOST_AT_ONCE = 1 << 15
};

struct new_tasks {
    int fd; /* of a file that ends in the last id */
    pid_t last_id;
    uint64_t last_time;
    GArray *unseen; /* of struct new_task */
};

static pid_t read_last_id(int fd)
{
    char line[128] = "";
    file_read_at(fd, line, sizeof line - 1, 0);
    return g_ascii_strtoll(strrchr(line, ' ') ?: line, NULL, 10);
}

struct new_tasks *new_tasks_create(void)
{
    struct new_tasks *new_tasks = g_new(struct new_tasks, 1);
    int fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    uint64_t now = clock_now();
    *new_tasks = (struct new_tasks){fd, read_last_id(fd), now,
                                    g_array_new(false, false, sizeof(struct new_task))};
    return new_tasks;
}

void new_tasks_destroy(struct new_tasks *new_tasks)
{
    file_close(&new_tasks->fd);
    g_array_unref(new_tasks->unseen);
    g_free(new_tasks);
}

static void expect(struct new_tasks *new_tasks, pid_t after, pid_t last)
{
    for (pid_t tid = MAX(after, last - MOST_AT_ONCE) + 1; tid <= last; tid++)
        g_array_append_vals(
            new_tasks->unseen,
            &(struct new_task){tid, .time = new_tasks->last_time, .first_id = after + 1}, 1);
}

static bool identify(struct new_task *new_task)
{
    if (kill(new_task->tid, 0) < 0 && errno == ESRCH)
        return false;
    new_task->pid = status_read_number(new_task->tid, "Tgid");
    if (new_task->pid == new_task->tid)
        new_task->parent_pid = status_read_number(new_task->tid, "PPid");
    return new_task->pid > 0;
}

GArray *new_tasks_take(struct new_tasks *new_tasks)
{
    uint64_t now = clock_now();
    pid_t last_id = read_last_id(new_tasks->fd);
    if (last_id < new_tasks->last_id) {
        expect(new_tasks, new_tasks->last_id, file_read_number("/proc/sys/kernel/pid_max", 0));
        new_tasks->last_id = 0;
    }
    expect(new_tasks, new_tasks->last_id, last_id);
    new_tasks->last_id = last_id;
    new_tasks->last_time = now;

    GArray *seen = g_array_new(false, false, sizeof(struct new_task));
    struct new_task *unseen = (struct new_task *)new_tasks->unseen->data;
    size_t kept = 0;
    for (size_t i = 0; i < new_tasks->unseen->len; i++) {
        if (identify(&unseen[i]))
            g_array_append_val(seen, unseen[i]);
        else if (now - unseen[i].time < LONGEST_BIRTH)
            unseen[kept++] = unseen[i];
    }
    g_array_set_size(new_tasks->unseen, kept);
    return seen;
}
