/* What /proc tells of a thread that is not running. Looking disturbs nothing. */
#pragma once

#include "target/stop/call_abi.h"
#include "target/target.h"

struct blocked_thread {
    struct system_call call; /* its number is -1 if it is in none */
    uint64_t sp, pc;
    uint64_t runs; /* how often it has been given a processor */
};

/* False if it is running, has ended, or may not be looked at. */
bool blocked_thread_read(pid_t pid, pid_t tid, struct blocked_thread *thread);

/* Whether it has not run since it was read, so that what was read meanwhile is of one moment. */
bool blocked_thread_is_unchanged(pid_t pid, pid_t tid, const struct blocked_thread *thread);

/* When it last ran, by the scheduler's account; 0 if that cannot be told. */
uint64_t blocked_thread_since(pid_t tid);

/* Whether the kernel itself takes up its call after a stop, exactly where it was. */
bool blocked_thread_can_be_stopped(pid_t pid, const struct blocked_thread *thread);

/* Its letter in ps(1), such as R, S or T; 0 if it is gone. */
char blocked_thread_state(pid_t pid, pid_t tid);
