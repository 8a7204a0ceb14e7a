/* What /proc tells of a thread that is not running. Looking disturbs nothing. */
#pragma once

#include "target/target.h"

struct blocked_thread {
    int64_t call; /* the system call that it is in, or -1 */
    uint64_t arguments[6];
    uint64_t sp, pc;
    uint64_t runs; /* how often it has been given a processor */
};

/* False if it is running, has ended, or may not be looked at. */
bool blocked_thread_read(pid_t pid, pid_t tid, struct blocked_thread *thread);

/* Whether it has not run since it was read, so that what was read meanwhile is of one moment. */
bool blocked_thread_is_unchanged(pid_t pid, pid_t tid, const struct blocked_thread *thread);

/*
 * Whether the kernel takes up its call after a stop exactly where it was. Other calls start their
 * timeout again, as epoll_wait does, or return what they have done so far, as write does.
 */
bool blocked_thread_can_be_stopped(pid_t pid, const struct blocked_thread *thread);

/* Its letter in ps(1), such as R, S or T; 0 if it is gone. */
char blocked_thread_state(pid_t pid, pid_t tid);
