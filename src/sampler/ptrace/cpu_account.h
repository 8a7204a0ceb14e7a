/*
 * The CPU time of a process tree, without perf events. It is the sum of the processes' own clocks,
 * and of what the kernel credits to their parents for children that we never saw.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct cpu_account {
    uint64_t own;       /* by the clocks */
    uint64_t waited;    /* credited to parents */
    uint64_t explained; /* the part of that which is from processes that we saw */
    uint64_t unseen;    /* the rest */
};

struct process_clock {
    clockid_t id;
    uint64_t own, waited;
    bool has_older_children;
};

/* False if the process is gone. */
bool process_clock_init(struct process_clock *clock, pid_t pid);

/* For a process whose time until now is not to count. */
void process_clock_skip_past(struct process_clock *clock, uint64_t waited, bool has_older_children);

/* False if the process is gone. */
bool cpu_account_read(struct cpu_account *account, struct process_clock *clock);

/* `waited` is the time of all that the process has waited for, `elapsed` after the last reading. */
void cpu_account_note_waited(struct cpu_account *account, struct process_clock *clock,
                             uint64_t waited, uint64_t elapsed);

/* For a process that has ended, and that one of the others will wait for. */
void cpu_account_note_end(struct cpu_account *account, const struct process_clock *clock);

/* Call it only when every process that has been waited for is known to have ended. */
void cpu_account_settle(struct cpu_account *account);

static inline uint64_t cpu_account_total(const struct cpu_account *account)
{
    return account->own + account->unseen;
}
