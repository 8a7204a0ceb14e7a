#include "sampler/ptrace/refusal.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "base/error.h"
#include "base/files/file.h"
#include "target/status.h"
#include "target/target.h"

static bool blame_policy(const char *call, GError **error)
{
    return error_set_code(error, ERROR_PERMISSION,
                          "%s is refused, most likely by a container or a security policy; allow "
                          "it, as 'docker run --cap-add SYS_PTRACE' does",
                          call);
}

bool ptrace_check_reading(pid_t pid, GError **error)
{
    /* Permission is checked before the address is. */
    if (target_read(&(struct target){.pid = pid}, 0, &(char){0}, 1) || errno == EFAULT ||
        errno == ESRCH)
        return true;
    bool is_denied = errno == EPERM;
    int scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    int needed = status_read_number(pid, "PPid") == getpid() ? 1 : 0;
    if (!is_denied || scope <= needed)
        return blame_policy("process_vm_readv", error);
    if (scope >= 3)
        return error_set_code(error, ERROR_PERMISSION,
                              "ptrace is off because kernel.yama.ptrace_scope is 3; lower that in "
                              "/etc/sysctl.d and reboot");
    return error_set_code(error, ERROR_PERMISSION,
                          "ptrace is refused because kernel.yama.ptrace_scope is %d; 'sudo sysctl "
                          "kernel.yama.ptrace_scope=%d' allows it%s",
                          scope, needed, scope == 1 ? ", or let jitscope launch the program" : "");
}

bool ptrace_check_permission(pid_t pid, GError **error)
{
    /* The kernel answers ESRCH for a process that we do not trace, so anything else is a filter. */
    if (ptrace(PTRACE_GETEVENTMSG, pid, NULL, &(unsigned long){0}) < 0 && errno != ESRCH)
        return blame_policy("ptrace", error);
    return ptrace_check_reading(pid, error);
}
