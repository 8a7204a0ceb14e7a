#include "base/low_latency.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

void low_latency_thread(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    /* Since Linux 6.12 a thread that asks for short turns gets them sooner. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = 100 * MICROSECOND;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}
