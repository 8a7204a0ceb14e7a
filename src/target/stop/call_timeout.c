#include "target/stop/call_timeout.h"

#include <errno.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "target/open_file.h"
#include "target/status.h"
#include "target/target.h"

enum {
    /* Newer than our headers. Either means that the argument holds no relative time. */
    IO_URING_ABSOLUTE_OR_REGISTERED = 1 << 5 | 1 << 6,
    LONGEST_SECONDS = INT32_MAX,
};

struct timeout_rule {
    int64_t number;
    enum timeout_form {
        IN_MILLISECONDS,
        IN_TIMESPEC,
        IN_TIMEVAL,
        IN_IO_URING_ARGUMENT,
        ON_RECEIVING_SOCKET,
        ON_SENDING_SOCKET,
    } form;
    int argument;
    bool counts_down;
};

static const struct timeout_rule rules[] = {
#ifdef SYS_epoll_wait /* newer architectures lack these */
    {SYS_epoll_wait, IN_MILLISECONDS, 3, false},
    {SYS_select, IN_TIMEVAL, 4, true},
#endif
    {SYS_ppoll, IN_TIMESPEC, 2, true},
    {SYS_pselect6, IN_TIMESPEC, 4, true},
    {SYS_epoll_pwait, IN_MILLISECONDS, 3, false},
    {SYS_epoll_pwait2, IN_TIMESPEC, 3, false},
    {SYS_rt_sigtimedwait, IN_TIMESPEC, 2, false},
    {SYS_semtimedop, IN_TIMESPEC, 3, false},
    {SYS_io_getevents, IN_TIMESPEC, 4, false},
    {SYS_io_pgetevents, IN_TIMESPEC, 4, false},
    {SYS_io_uring_enter, IN_IO_URING_ARGUMENT, 4, false},
    {SYS_read, ON_RECEIVING_SOCKET, 0, false},
    {SYS_readv, ON_RECEIVING_SOCKET, 0, false},
    {SYS_recvfrom, ON_RECEIVING_SOCKET, 0, false},
    {SYS_recvmsg, ON_RECEIVING_SOCKET, 0, false},
    {SYS_recvmmsg, ON_RECEIVING_SOCKET, 0, false},
    {SYS_accept, ON_RECEIVING_SOCKET, 0, false},
    {SYS_accept4, ON_RECEIVING_SOCKET, 0, false},
    {SYS_write, ON_SENDING_SOCKET, 0, false},
    {SYS_writev, ON_SENDING_SOCKET, 0, false},
    {SYS_sendto, ON_SENDING_SOCKET, 0, false},
    {SYS_sendmsg, ON_SENDING_SOCKET, 0, false},
    {SYS_sendmmsg, ON_SENDING_SOCKET, 0, false},
    {SYS_sendfile, ON_SENDING_SOCKET, 0, false},
    {SYS_connect, ON_SENDING_SOCKET, 0, false},
};

static const struct timeout_rule *find_rule(int64_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

bool call_may_have_timeout(int64_t number)
{
    return find_rule(number);
}

bool call_fails_after_timeout(int64_t number)
{
    return number == SYS_io_getevents || number == SYS_io_pgetevents ||
           number == SYS_io_uring_enter;
}

bool call_counts_down(int64_t number)
{
    const struct timeout_rule *rule = find_rule(number);
    return rule && rule->counts_down;
}

/* A timespec, or with `unit` MICROSECOND a timeval. 0 if there is none, or it is endless. */
static uint64_t read_time(pid_t tid, uint64_t address, uint64_t unit)
{
    uint64_t parts[2];
    bool is_read = target_read(&(struct target){.pid = tid}, address, parts, sizeof parts);
    return is_read && parts[0] <= LONGEST_SECONDS ? parts[0] * SECOND + parts[1] * unit : 0;
}

static struct io_uring_getevents_arg read_io_uring_argument(pid_t tid,
                                                            const struct system_call *call)
{
    struct io_uring_getevents_arg argument = {0};
    uint64_t flags = call->arguments[3];
    if (flags & IORING_ENTER_EXT_ARG && !(flags & IO_URING_ABSOLUTE_OR_REGISTERED))
        target_read(&(struct target){.pid = tid}, call->arguments[4], &argument, sizeof argument);
    return argument;
}

static uint64_t socket_timeout(pid_t tid, const struct system_call *call, enum timeout_form form)
{
    struct socket_state socket = open_file_socket(tid, (int)call->arguments[0]);
    /* Such a connect waits for room in the listener's queue, which poll does not see. */
    if (call->number == SYS_connect && socket.domain == AF_UNIX)
        return 0;
    return form == ON_SENDING_SOCKET ? socket.send_timeout : socket.receive_timeout;
}

uint64_t call_timeout(pid_t tid, const struct system_call *call)
{
    const struct timeout_rule *rule = find_rule(call->number);
    if (!rule)
        return 0;
    uint64_t argument = call->arguments[rule->argument];
    switch (rule->form) {
    case IN_MILLISECONDS:
        return MAX((int)argument, 0) * MILLISECOND;
    case IN_TIMESPEC:
        return read_time(tid, argument, 1);
    case IN_TIMEVAL:
        return read_time(tid, argument, MICROSECOND);
    case IN_IO_URING_ARGUMENT:
        return read_time(tid, read_io_uring_argument(tid, call).ts, 1);
    default:
        return socket_timeout(tid, call, rule->form);
    }
}

/* The timeout of a socket is shared with other threads, so the wait becomes a call of its own. */
static void add_poll(const struct system_call *call, enum timeout_form form, uint64_t time,
                     uint64_t done, struct stub_frame *frame)
{
    struct pollfd wanted = {(int)call->arguments[0],
                            .events = form == ON_SENDING_SOCKET ? POLLOUT : POLLIN};
    uint64_t list = stub_frame_add_data(frame, &wanted, sizeof wanted);
    struct stub_step *step =
        stub_frame_add_step(frame, (struct system_call){SYS_ppoll, {list, 1, time}}, done);
    step->expected = 1;
    if (!done)
        step->fallback = call->number == SYS_connect ? -EINPROGRESS : -EAGAIN;
}

void call_timeout_limit(pid_t tid, struct system_call *call, uint64_t left, uint64_t done,
                        struct stub_frame *frame)
{
    const struct timeout_rule *rule = find_rule(call->number);
    uint64_t *argument = &call->arguments[rule->argument];
    if (rule->form == IN_MILLISECONDS) {
        *argument = (left + MILLISECOND - 1) / MILLISECOND;
        return;
    }
    struct timespec rest = clock_to_timespec(left);
    if (rule->counts_down) {
        rest.tv_nsec /= rule->form == IN_TIMEVAL ? MICROSECOND : 1;
        target_write(&(struct target){.pid = tid}, *argument, &rest, sizeof rest);
        return;
    }
    uint64_t time = stub_frame_add_data(frame, &rest, sizeof rest);
    if (rule->form == IN_TIMESPEC) {
        *argument = time;
    } else if (rule->form == IN_IO_URING_ARGUMENT) {
        struct io_uring_getevents_arg copy = read_io_uring_argument(tid, call);
        copy.ts = time;
        *argument = stub_frame_add_data(frame, &copy, sizeof copy);
    } else if (!status_has_own_filter(tid)) { /* which might kill it for an unexpected ppoll */
        add_poll(call, rule->form, time, done, frame);
    }
}
