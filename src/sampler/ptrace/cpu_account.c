#include "sampler/ptrace/cpu_account.h"

#include <glib.h>

#include "base/clock.h"

/* The time of children is rounded, and a brief one may wait a while to be reaped. */
#define SLACK (25 * MILLISECOND)

bool process_clock_init(struct process_clock *clock, pid_t pid)
{
    *clock = (struct process_clock){0};
    return clock_getcpuclockid(pid, &clock->id) == 0;
}

void process_clock_skip_past(struct process_clock *clock, uint64_t waited, bool has_older_children)
{
    cpu_account_read(&(struct cpu_account){0}, clock);
    clock->waited = waited;
    clock->has_older_children = has_older_children;
}

bool cpu_account_read(struct cpu_account *account, struct process_clock *clock)
{
    struct timespec now;
    if (clock_gettime(clock->id, &now) != 0)
        return false;
    uint64_t own = MAX(clock_from_timespec(now), clock->own);
    account->own += own - clock->own;
    clock->own = own;
    return true;
}

void cpu_account_note_waited(struct cpu_account *account, struct process_clock *clock,
                             uint64_t waited, uint64_t elapsed)
{
    if (waited <= clock->waited)
        return;
    /* A child from before we attached is not followed, and brings the time of its whole life. */
    uint64_t more = waited - clock->waited;
    if (!clock->has_older_children || more <= (elapsed + SLACK) * g_get_num_processors())
        account->waited += more;
    clock->waited = waited;
}

void cpu_account_note_end(struct cpu_account *account, const struct process_clock *clock)
{
    account->explained += clock->own + clock->waited;
}

void cpu_account_settle(struct cpu_account *account)
{
    if (account->waited > account->explained + account->unseen)
        account->unseen = account->waited - account->explained;
}
