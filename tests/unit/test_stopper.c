/* A thread that is stopped and resumed, again and again, must not be able to tell. */
#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "target/stop/blocked.h"
#include "target/stop/stopper.h"
#include "target/target.h"
#include "unit.h"

#define PATIENCE (PATIENCE_SECONDS * SECOND)

enum {
    STOPS = 300,
    PATIENCE_SECONDS = 30,
};

static volatile sig_atomic_t signals_seen;
/* A handler's result stays in the register of the first argument on AArch64. */
static int handler_fd, handler_result;

static enum stopper_result stop(pid_t pid, struct stopper *thread)
{
    *thread = (struct stopper){pid, .abi = arch_host()->call_abi, .may_be_waiting = true};
    enum stopper_result result = stopper_interrupt(thread, NULL);
    return result == STOPPER_DONE ? stopper_await(thread, PATIENCE) : result;
}

static void stop_and_resume(pid_t pid)
{
    struct stopper thread;
    assert_int_equal(stop(pid, &thread), STOPPER_DONE);
    stopper_resume(&thread);
}

static void await_state(pid_t pid, char state)
{
    for (int i = 0; i < 30000 && blocked_thread_state(pid, pid) != state; i++)
        g_usleep(1000);
    assert_int_equal(blocked_thread_state(pid, pid), state);
}

static void count_signal(G_GNUC_UNUSED int number)
{
    signals_seen++;
}

/* Each waits until `fd` can be read, in a call that a stop fails. */
typedef int waiter(int fd);

static int wait_with_mask(int fd, const sigset_t *mask)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event);
    handler_result = handler_result ?: poller;
    return epoll_pwait(poller, &event, 1, PATIENCE_SECONDS * 1000, mask);
}

static int wait_in_epoll(int fd)
{
    return wait_with_mask(fd, NULL);
}

static int wait_unblocking_signal(int fd)
{
    sigset_t only, before;
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    sigprocmask(SIG_BLOCK, &only, &before);
    return wait_with_mask(fd, &before);
}

static int wait_in_read(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_SECONDS},
               sizeof(struct timeval));
    return (int)read(fd, &(char){0}, 1);
}

/* A child that handles SIGUSR1, and exits with 0 if its one call lasts until `*release` is closed.
 */
static pid_t start_waiter(waiter *wait_for, int *release)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        signal(SIGUSR1, count_signal);
        _exit(wait_for(ends[0]) >= 0 ? 0 : errno);
    }
    close(ends[0]);
    *release = ends[1];
    await_state(pid, 'S');
    return pid;
}

static int status_of(pid_t pid)
{
    int status = -1;
    waitpid(pid, &status, 0);
    return status;
}

static void check_restart(waiter *wait_for, bool may_be_waiting)
{
    int release;
    pid_t pid = start_waiter(wait_for, &release);
    for (int i = 0; i < 20; i++) {
        struct blocked_thread blocked;
        await_state(pid, 'S');
        assert_true(blocked_thread_read(pid, pid, &blocked));
        assert_false(blocked_thread_can_be_stopped(pid, &blocked));

        struct stopper thread = {pid, .abi = arch_host()->call_abi,
                                 .may_be_waiting = may_be_waiting};
        struct registers registers;
        assert_int_equal(stopper_interrupt(&thread, NULL), STOPPER_DONE);
        assert_int_equal(stopper_await(&thread, PATIENCE), STOPPER_DONE);
        arch_host()->registers_from_ptrace(thread.words, &registers);
        /* On AArch64, a call that is to run again has had the pc put back on it. */
        assert_in_range(registers.pc, blocked.pc - 4, blocked.pc);
        assert_int_equal(registers.value[arch_host()->stack_pointer], blocked.sp);
        stopper_resume(&thread);
    }
    close(release);
    assert_int_equal(status_of(pid), 0);
}

UNIT_TEST(a_broken_call_is_restarted)
{
    check_restart(wait_in_epoll, true);
    check_restart(wait_in_read, true);
}

/* As when a running thread enters it at the last moment. */
UNIT_TEST(a_wait_that_we_did_not_see_begin_is_restarted)
{
    check_restart(wait_in_epoll, false);
}

UNIT_TEST(a_signal_during_the_stop_ends_the_wait)
{
    waiter *const waiters[] = {wait_in_epoll, wait_unblocking_signal, wait_in_read};
    for (size_t i = 0; i < G_N_ELEMENTS(waiters); i++) {
        int release;
        struct stopper thread;
        pid_t pid = start_waiter(waiters[i], &release);
        assert_int_equal(stop(pid, &thread), STOPPER_DONE);
        kill(pid, SIGUSR1);
        stopper_resume(&thread);
        assert_int_equal(WEXITSTATUS(status_of(pid)), EINTR);
        close(release);
    }
}

/* Once it is traced it returns, and a signal that it has held back stops it right there. */
static int return_into_stop(G_GNUC_UNUSED int number)
{
    char byte;
    raise(SIGWINCH);
    return write(handler_fd, "", 1) == 1 && read(handler_fd, &byte, 1) == 1 ? handler_result : -1;
}

static int wait_for_handler(int fd, int flags)
{
    struct sigaction action = {.sa_handler = (void *)return_into_stop, .sa_flags = flags};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    handler_fd = fd;
    return wait_in_epoll(fd);
}

static int wait_for_single_handler(int fd)
{
    return wait_for_handler(fd, (int)SA_RESETHAND);
}

static int wait_for_handler_on_own_stack(int fd)
{
    static char stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handler_result = fd;
    return wait_for_handler(fd, SA_ONSTACK);
}

UNIT_TEST(a_call_that_a_handler_has_ended_is_not_restarted)
{
    waiter *const waiters[] = {wait_for_single_handler, wait_for_handler_on_own_stack};
    for (size_t i = 0; i < G_N_ELEMENTS(waiters); i++) {
        int release;
        char byte;
        pid_t pid = start_waiter(waiters[i], &release);
        struct stopper thread = {pid, .abi = arch_host()->call_abi};
        kill(pid, SIGUSR1);
        assert_int_equal(read(release, &byte, 1), 1);
        assert_int_equal(ptrace(PTRACE_SEIZE, pid, NULL, NULL), 0);
        assert_int_equal(write(release, &byte, 1), 1);
        assert_int_equal(stopper_await(&thread, PATIENCE), STOPPER_DONE);
        assert_int_equal(thread.signal, SIGWINCH);
        stopper_resume(&thread);
        close(release);
        assert_int_equal(WEXITSTATUS(status_of(pid)), EINTR);
    }
}

UNIT_TEST(a_suspended_process_stays_so_and_our_child_keeps_its_status)
{
    int release;
    pid_t pid = start_waiter(wait_in_epoll, &release);
    kill(pid, SIGSTOP);
    await_state(pid, 'T');
    stop_and_resume(pid);
    await_state(pid, 'T');

    struct stopper thread;
    assert_int_equal(stop(pid, &thread), STOPPER_DONE);
    kill(pid, SIGKILL);
    assert_int_equal(stopper_await(&thread, PATIENCE), STOPPER_GONE);
    assert_false(stopper_follow_exec(&thread, pid));
    assert_int_equal(status_of(pid), SIGKILL);
    assert_int_equal(stop(pid, &thread), STOPPER_GONE);
    close(release);
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

UNIT_TEST(a_thread_that_is_killed_while_we_hold_it_lets_its_process_end)
{
    pid_t pid = fork();
    if (pid == 0) {
        pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL);
        sleep_for_ever(NULL);
    }
    pid_t tid = pid;
    while (tid == pid) {
        g_autoptr(GArray) tids = target_threads(pid);
        tid = g_array_index(tids, pid_t, tids->len - 1);
    }
    struct stopper thread;
    assert_int_equal(stop(tid, &thread), STOPPER_DONE);
    kill(pid, SIGKILL);
    await_state(pid, 'Z');
    stopper_release(&thread);
    for (int i = 0; i < 30000 && !target_has_ended(pid); i++)
        g_usleep(1000);
    assert_true(target_has_ended(pid));
    assert_int_equal(status_of(pid), SIGKILL);
}

/* It signals itself without pause, so that some stops find it about to get a signal. */
UNIT_TEST(no_signal_is_lost)
{
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGUSR1, count_signal);
        for (int sent = 1; raise(SIGUSR1) == 0 && signals_seen == sent;)
            sent++;
        _exit(1);
    }
    for (int i = 0; i < STOPS; i++) {
        stop_and_resume(pid);
        g_usleep(50);
    }
    kill(pid, SIGKILL);
    assert_int_equal(status_of(pid), SIGKILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_call_is_restarted),
        cmocka_unit_test(a_wait_that_we_did_not_see_begin_is_restarted),
        cmocka_unit_test(a_signal_during_the_stop_ends_the_wait),
        cmocka_unit_test(a_call_that_a_handler_has_ended_is_not_restarted),
        cmocka_unit_test(a_suspended_process_stays_so_and_our_child_keeps_its_status),
        cmocka_unit_test(a_thread_that_is_killed_while_we_hold_it_lets_its_process_end),
        cmocka_unit_test(no_signal_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
