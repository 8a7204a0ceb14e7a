#include "record/kernel_time.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"

void kernel_time_init(struct kernel_time *meter, pid_t pid)
{
    *meter = (struct kernel_time){.pid = pid};
    target_add_cpu_ticks(pid, &meter->first);
    meter->last = meter->first;
}

uint64_t kernel_time_estimate(struct kernel_time *meter, uint64_t cpu_time, uint64_t sampled_time)
{
    struct cpu_ticks now = {0};
    target_add_cpu_ticks(meter->pid, &now);
    if (now.user >= meter->last.user && now.kernel >= meter->last.kernel)
        meter->last = now;
    double kernel = meter->last.kernel - meter->first.kernel;
    double all = kernel + (meter->last.user - meter->first.user);
    uint64_t unsampled = cpu_time - MIN(cpu_time, sampled_time);

    /* The account leaves out children that have not been waited for. */
    if (all == 0 || all / sysconf(_SC_CLK_TCK) < clock_seconds(cpu_time) / 2)
        return unsampled;
    double share_at_most = (kernel + 2 * sqrt(kernel) + 1) / all;
    return MIN(unsampled, (uint64_t)(share_at_most * cpu_time));
}
