#include "target/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers/id_table.h"
#include "base/files/file.h"
#include "target/stop/call_stub.h"

/* Fields of the stat file, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_FAULTS = 10,
    STAT_CHILDREN_FAULTS = 11,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_KERNEL = 17,
    STAT_THREADS = 20,
    STAT_MEMORY_SIZE = 23,
    STAT_CODE_START = 26,
    STAT_CODE_END = 27,
    STAT_STACK_START = 28,
    STAT_PROCESSOR = 39,
};

enum {
    LONGEST_LINE = 1024
};

void task_init(struct task *task, pid_t pid, pid_t tid)
{
    *task = (struct task){pid, tid, {-1, -1, -1}};
}

void task_clear(struct task *task)
{
    for (size_t i = 0; i < TASK_FILE_COUNT; i++)
        file_close(&task->fds[i]);
}

static bool can_be_spared(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 4;
}

static bool read_line(struct task *task, enum task_file file, char line[static LONGEST_LINE])
{
    static const char *const names[TASK_FILE_COUNT] = {"stat", "schedstat", "syscall"};
    int *fd = &task->fds[file];
    bool is_kept = *fd >= 0;
    if (!is_kept) {
        snprintf(line, LONGEST_LINE, "/proc/%d/task/%d/%s", task->pid, task->tid, names[file]);
        *fd = open(line, O_RDONLY | O_CLOEXEC);
    }
    ssize_t size = *fd < 0 ? -1 : pread(*fd, line, LONGEST_LINE - 1, 0);
    if (!is_kept && !can_be_spared(*fd))
        file_close(fd);
    line[MAX(size, 0)] = '\0';
    return size > 0;
}

/* Returns how many it read. */
static size_t parse_numbers(const char *text, uint64_t *numbers, size_t limit)
{
    size_t count = 0;
    for (char *end; count < limit; text = end, count++) {
        numbers[count] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    return count;
}

bool task_read_status(struct task *task, struct task_status *status)
{
    char line[LONGEST_LINE];
    if (!read_line(task, TASK_STAT, line))
        return false;
    char *name = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!name || name_end < name || strlen(name_end) < strlen(") R "))
        return false;
    uint64_t fields[STAT_PROCESSOR + 1] = {0};
    parse_numbers(name_end + strlen(") R"), &fields[STAT_STATE + 1], STAT_PROCESSOR - STAT_STATE);
    *status = (struct task_status){
        .state = name_end[2],
        .parent = fields[STAT_PARENT],
        .group = fields[STAT_GROUP],
        .session = fields[STAT_SESSION],
        .thread_count = fields[STAT_THREADS],
        .processor = fields[STAT_PROCESSOR],
        .children_time = (fields[STAT_CHILDREN_USER] + fields[STAT_CHILDREN_KERNEL]) *
                         (SECOND / sysconf(_SC_CLK_TCK)),
        .faults = fields[STAT_FAULTS],
        .children_faults = fields[STAT_CHILDREN_FAULTS],
        .memory_size = fields[STAT_MEMORY_SIZE],
    };
    if (fields[STAT_CODE_START] && fields[STAT_CODE_END])
        status->program = 1 + id_table_hash(fields[STAT_CODE_END], fields[STAT_STACK_START]);
    *name_end = '\0';
    g_strlcpy(status->name, name + 1, sizeof status->name);
    return status->state != 'Z' && status->state != 'X';
}

bool task_read_schedule(struct task *task, struct task_schedule *schedule)
{
    char line[LONGEST_LINE];
    uint64_t numbers[3];
    if (!read_line(task, TASK_SCHEDSTAT, line) || parse_numbers(line, numbers, 3) < 3)
        return false;
    *schedule = (struct task_schedule){numbers[0], numbers[1], numbers[2]};
    return true;
}

enum task_whereabouts task_locate(struct task *task, struct task_call *call)
{
    char line[LONGEST_LINE];
    if (!read_line(task, TASK_SYSCALL, line))
        return TASK_GONE;
    uint64_t numbers[9]; /* the call, perhaps its arguments, sp and pc; or the word "running" */
    size_t count = parse_numbers(line, numbers, G_N_ELEMENTS(numbers));
    if (count < 3)
        return TASK_RUNNABLE;
    struct call_exit place = {{.number = numbers[0]}, .pc = numbers[count - 1], numbers[count - 2]};
    memcpy(place.call.arguments, &numbers[1], (count - 3) * sizeof *numbers);
    stub_leave(task->tid, &place, &(struct stub_step){0});
    *call = (struct task_call){place.call, place.sp, place.pc};
    return call->sp ? TASK_BLOCKED : TASK_GONE;
}
