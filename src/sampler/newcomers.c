#include "sampler/newcomers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "target/status.h"

/* An id is taken a moment before its owner can be seen. */
#define LONGEST_BIRTH (50 * MILLISECOND)

enum {
    MOST_AT_ONCE = 1 << 15
};

struct newcomers {
    int fd; /* of a file that ends in the last id */
    pid_t last_id;
    uint64_t last_time;
    GArray *unseen; /* of struct newcomer */
};

static pid_t read_last_id(int fd)
{
    char line[128] = "";
    file_read_at(fd, line, sizeof line - 1, 0);
    return g_ascii_strtoll(strrchr(line, ' ') ?: line, NULL, 10);
}

struct newcomers *newcomers_create(void)
{
    struct newcomers *newcomers = g_new(struct newcomers, 1);
    int fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    uint64_t now = clock_now();
    *newcomers = (struct newcomers){fd, read_last_id(fd), now,
                                    g_array_new(false, false, sizeof(struct newcomer))};
    return newcomers;
}

void newcomers_destroy(struct newcomers *newcomers)
{
    file_close(&newcomers->fd);
    g_array_unref(newcomers->unseen);
    g_free(newcomers);
}

static void expect(struct newcomers *newcomers, pid_t after, pid_t last)
{
    for (pid_t tid = MAX(after, last - MOST_AT_ONCE) + 1; tid <= last; tid++)
        g_array_append_vals(
            newcomers->unseen,
            &(struct newcomer){tid, .time = newcomers->last_time, .first_id = after + 1}, 1);
}

static bool identify(struct newcomer *newcomer)
{
    if (kill(newcomer->tid, 0) < 0 && errno == ESRCH)
        return false;
    newcomer->pid = status_read_number(newcomer->tid, "Tgid");
    if (newcomer->pid == newcomer->tid)
        newcomer->parent_pid = status_read_number(newcomer->tid, "PPid");
    return newcomer->pid > 0;
}

GArray *newcomers_take(struct newcomers *newcomers)
{
    uint64_t now = clock_now();
    pid_t last_id = read_last_id(newcomers->fd);
    if (last_id < newcomers->last_id) {
        expect(newcomers, newcomers->last_id, file_read_number("/proc/sys/kernel/pid_max", 0));
        newcomers->last_id = 0;
    }
    expect(newcomers, newcomers->last_id, last_id);
    newcomers->last_id = last_id;
    newcomers->last_time = now;

    GArray *seen = g_array_new(false, false, sizeof(struct newcomer));
    struct newcomer *unseen = (struct newcomer *)newcomers->unseen->data;
    size_t kept = 0;
    for (size_t i = 0; i < newcomers->unseen->len; i++) {
        if (identify(&unseen[i]))
            g_array_append_val(seen, unseen[i]);
        else if (now - unseen[i].time < LONGEST_BIRTH)
            unseen[kept++] = unseen[i];
    }
    g_array_set_size(newcomers->unseen, kept);
    return seen;
}
