#include "target/stop/call_remainder.h"

#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "target/open_file.h"
#include "target/stop/call_timeout.h"
#include "target/target.h"

enum {
    LARGEST_TRANSFER = 0x7ffff000, /* the kernel cuts a larger one short by itself */
    NONE = -1,
    /* With any other flag, two calls are not the same as one. */
    SPLITTABLE_FLAGS = MSG_WAITALL | MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_CMSG_CLOEXEC,
};

/* A call that moves all the bytes that it is asked to, unless a signal comes. */
struct transfer_rule {
    int64_t number;
    enum {
        BUFFER,
        VECTOR,
        MESSAGE,
        FILE_RANGE
    } layout;
    enum {
        READS,
        RECEIVES,
        WRITES,
        COPIES,
        GENERATES
    } action;
    int file, data, size, flags; /* which arguments they are */
};

static const struct transfer_rule rules[] = {
    {SYS_read, BUFFER, READS, 0, 1, 2, NONE},
    {SYS_pread64, BUFFER, READS, 0, 1, 2, NONE},
    {SYS_readv, VECTOR, READS, 0, 1, 2, NONE},
    {SYS_recvfrom, BUFFER, RECEIVES, 0, 1, 2, 3},
    {SYS_recvmsg, MESSAGE, RECEIVES, 0, 1, NONE, 2},
    {SYS_write, BUFFER, WRITES, 0, 1, 2, NONE},
    {SYS_writev, VECTOR, WRITES, 0, 1, 2, NONE},
    {SYS_sendto, BUFFER, WRITES, 0, 1, 2, 3},
    {SYS_sendmsg, MESSAGE, WRITES, 0, 1, NONE, 2},
    {SYS_sendfile, FILE_RANGE, COPIES, 0, NONE, 3, NONE},
    {SYS_copy_file_range, FILE_RANGE, COPIES, 2, NONE, 4, NONE},
    {SYS_getrandom, BUFFER, GENERATES, NONE, 0, 1, NONE},
};

struct plan {
    pid_t tid;
    struct system_call call; /* the program's */
    uint64_t done;
    struct call_progress progress;
    struct stub_frame *frame;
};

static const struct transfer_rule *find_rule(int64_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

static bool gets_aio_events(int64_t number)
{
    return number == SYS_io_getevents || number == SYS_io_pgetevents;
}

bool call_may_be_partial(const struct call_exit *exit)
{
    const uint64_t *arguments = exit->call.arguments;
    /* Once it has submitted all, it does not report that its wait was broken. */
    if (exit->call.number == SYS_io_uring_enter)
        return arguments[3] & IORING_ENTER_GETEVENTS && exit->result == (uint32_t)arguments[1];
    if (exit->result <= 0)
        return false;
    if (gets_aio_events(exit->call.number))
        return exit->result < (int64_t)arguments[1];
    const struct transfer_rule *rule = find_rule(exit->call.number);
    return rule && (rule->layout == VECTOR || rule->layout == MESSAGE ||
                    (uint64_t)exit->result < MIN(arguments[rule->size], LARGEST_TRANSFER));
}

static void add_first_step(const struct plan *plan, struct system_call call)
{
    uint64_t deadline = plan->progress.deadline;
    if (deadline)
        call_timeout_limit(plan->tid, &call, deadline - MIN(deadline, clock_now()), plan->done,
                           plan->frame);
    stub_frame_add_step(plan->frame, call, plan->done);
    plan->frame->steps[0].deadline = deadline;
}

/* Whether only a signal, an error or a timeout would have made the call return so early. */
static bool would_go_on(const struct plan *plan, const struct transfer_rule *rule)
{
    if (rule->action == GENERATES)
        return true;
    int fd = (int)plan->call.arguments[rule->file];
    unsigned flags = rule->flags == NONE ? 0 : plan->call.arguments[rule->flags];
    if (flags & ~SPLITTABLE_FLAGS || (rule->action == RECEIVES && !(flags & MSG_WAITALL)))
        return false;
    enum open_file_kind kind = open_file_kind(plan->tid, fd);
    if (kind == OPEN_FILE_SOCKET && rule->action != READS && open_file_blocks(plan->tid, fd)) {
        struct socket_state socket = open_file_socket(plan->tid, fd);
        return !socket.has_error && (rule->action != RECEIVES || socket.type == SOCK_STREAM);
    }
    bool is_whole = rule->action == READS    ? kind == OPEN_FILE_ENDLESS
                    : rule->action == WRITES ? kind == OPEN_FILE_PIPE || kind == OPEN_FILE_TERMINAL
                                             : kind == OPEN_FILE_REGULAR;
    return is_whole && open_file_blocks(plan->tid, fd);
}

static bool plan_range(const struct plan *plan, const struct transfer_rule *rule)
{
    struct system_call rest = plan->call;
    rest.arguments[rule->size] = MIN(rest.arguments[rule->size], LARGEST_TRANSFER) - plan->done;
    if (rule->data != NONE)
        rest.arguments[rule->data] += plan->done;
    if (rule->flags != NONE) /* the peer's address has been dealt with */
        rest.arguments[4] = rest.arguments[5] = 0;
    add_first_step(plan, rest);
    return true;
}

/* The program's call with other buffers, and without the address and control data of a message. */
static struct system_call with_vector(const struct plan *plan, const struct transfer_rule *rule,
                                      uint64_t vector, size_t count)
{
    struct system_call call = plan->call;
    struct msghdr message = {.msg_iov = (void *)vector, .msg_iovlen = count};
    if (rule->layout == MESSAGE) {
        call.arguments[rule->data] = stub_frame_add_data(plan->frame, &message, sizeof message);
    } else {
        call.arguments[rule->data] = vector;
        call.arguments[rule->size] = count;
    }
    return call;
}

/* The stack may be too small for a copy of the vector, so the buffer that was begun goes alone. */
static bool plan_vector(const struct plan *plan, const struct transfer_rule *rule)
{
    const struct target target = {.pid = plan->tid};
    const uint64_t *arguments = plan->call.arguments;
    struct msghdr message = {.msg_iov = (void *)arguments[1], .msg_iovlen = arguments[2]};
    if (rule->layout == MESSAGE && !target_read(&target, arguments[1], &message, sizeof message))
        return false;
    struct iovec buffers[IOV_MAX];
    uint64_t vector = (uint64_t)message.msg_iov, skipped = plan->done;
    size_t count = message.msg_iovlen, next = 0;
    if ((rule->action == RECEIVES && message.msg_control) || count > IOV_MAX ||
        plan->done >= LARGEST_TRANSFER ||
        !target_read(&target, vector, buffers, count * sizeof *buffers))
        return false;
    while (next < count && skipped >= buffers[next].iov_len)
        skipped -= buffers[next++].iov_len;
    if (next == count || !would_go_on(plan, rule))
        return false;

    struct iovec begun = {(char *)buffers[next].iov_base + skipped,
                          buffers[next].iov_len - skipped};
    uint64_t copy = stub_frame_add_data(plan->frame, &begun, sizeof begun);
    add_first_step(plan, with_vector(plan, rule, copy, 1));
    if (++next < count) {
        plan->frame->steps[plan->frame->step_count - 1].expected = begun.iov_len;
        stub_frame_add_step(plan->frame,
                            with_vector(plan, rule, vector + next * sizeof begun, count - next),
                            plan->done + begun.iov_len);
    }
    return true;
}

/* These also return what they have when their time is up. */
static bool plan_events(const struct plan *plan)
{
    struct system_call rest = plan->call;
    if (gets_aio_events(rest.number)) {
        rest.arguments[1] -= plan->done;
        rest.arguments[2] -= plan->done;
        rest.arguments[3] += plan->done * sizeof(struct io_event);
    } else {
        rest.arguments[1] = 0;
    }
    add_first_step(plan, rest);
    return plan->progress.was_asleep;
}

bool call_plan_remainder(pid_t tid, const struct call_exit *exit, struct call_progress progress,
                         struct stub_frame *frame)
{
    const struct plan plan = {tid, exit->call, MAX(exit->result, 0), progress, frame};
    const struct transfer_rule *rule = find_rule(exit->call.number);
    stub_frame_init(frame, exit->sp);
    if (exit->result < 0) {
        add_first_step(&plan, exit->call);
        return progress.deadline;
    }
    if (!call_may_be_partial(exit))
        return false;
    if (!rule)
        return plan_events(&plan);
    if (rule->layout == VECTOR || rule->layout == MESSAGE)
        return plan_vector(&plan, rule);
    return would_go_on(&plan, rule) && plan_range(&plan, rule);
}
