#include "patch/apply/hold.h"

#include "patch/apply/guard.h"

bool hold_begin(struct hold *hold, struct runtime_process *process, GError **error)
{
    if (!guard_check_sandbox(process->target.pid, error))
        return false;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &hold->mask);
    hold->process = process;
    hold->freeze = (struct freeze){&process->target, .abi = arch_host()->call_abi};
    if (!freeze_begin(&hold->freeze, error))
        return false;
    hold->frames = frame_finder_create(process);
    return true;
}

void hold_clear(struct hold *hold)
{
    if (!hold->process)
        return;
    g_clear_pointer(&hold->frames, frame_finder_destroy);
    freeze_clear(&hold->freeze);
    pthread_sigmask(SIG_SETMASK, &hold->mask, NULL);
    hold->process = NULL;
}
