/* A thread that is stopped and resumed, again and again, must not be able to tell. */
#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "target/blocked.h"
#include "target/stopper.h"
#include "target/target.h"
#include "unit.h"

enum {
    STOPS = 300
};

static volatile sig_atomic_t signals_seen;

static enum stopper_result stop(pid_t pid, struct stopper *thread)
{
    *thread = (struct stopper){pid, .restart_broken_call = arch_host()->restart_broken_call};
    enum stopper_result result = stopper_interrupt(thread, NULL);
    return result == STOPPER_DONE ? stopper_await(thread, 30 * SECOND) : result;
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

/* A child that exits with 0 if its one epoll_wait lasts until `*release` is closed. */
static pid_t start_waiter(int *release)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        int poller = epoll_create1(0);
        struct epoll_event event = {.events = EPOLLIN};
        epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
        _exit(epoll_wait(poller, &event, 1, 60000) == 1 ? 0 : errno);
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

UNIT_TEST(a_broken_call_is_restarted)
{
    int release;
    pid_t pid = start_waiter(&release);
    struct blocked_thread blocked;
    while (!blocked_thread_read(pid, pid, &blocked))
        g_usleep(1000);
    assert_false(blocked_thread_can_be_stopped(pid, &blocked));

    struct stopper thread;
    struct registers registers;
    assert_int_equal(stop(pid, &thread), STOPPER_DONE);
    arch_host()->registers_from_ptrace(thread.words, &registers);
    /* On AArch64, a call that is to run again has had the pc put back on it. */
    assert_in_range(registers.pc, blocked.pc - 4, blocked.pc);
    assert_int_equal(registers.value[arch_host()->stack_pointer], blocked.sp);
    stopper_resume(&thread);
    if (g_str_equal(arch_host()->name, "aarch64") && registers.pc == blocked.pc) {
        /* This kernel lost the call's first argument. It must not run again with a wrong one. */
        assert_int_equal(WEXITSTATUS(status_of(pid)), EINTR);
        close(release);
        skip();
    }
    for (int i = 0; i < 100; i++)
        stop_and_resume(pid);
    close(release);
    assert_int_equal(status_of(pid), 0);
}

UNIT_TEST(a_suspended_process_stays_so_and_our_child_keeps_its_status)
{
    int release;
    pid_t pid = start_waiter(&release);
    kill(pid, SIGSTOP);
    await_state(pid, 'T');
    stop_and_resume(pid);
    await_state(pid, 'T');

    struct stopper thread;
    assert_int_equal(stop(pid, &thread), STOPPER_DONE);
    kill(pid, SIGKILL);
    assert_int_equal(stopper_await(&thread, 30 * SECOND), STOPPER_GONE);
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

static void count_signal(G_GNUC_UNUSED int number)
{
    signals_seen++;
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
        cmocka_unit_test(a_suspended_process_stays_so_and_our_child_keeps_its_status),
        cmocka_unit_test(a_thread_that_is_killed_while_we_hold_it_lets_its_process_end),
        cmocka_unit_test(no_signal_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
