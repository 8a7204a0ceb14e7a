#include "cli/patch/live_process.h"

#include <errno.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/pids.h"

static void keep_warning(void *context, const char *warning)
{
    struct live_process *live = context;
    live->warning = live->warning ?: g_strdup(warning);
}

bool live_process_open(struct live_process *live, const char *pid_text, GError **error)
{
    pid_t pid;
    struct target target;
    if (!cli_parse_pid(pid_text, &pid, error) || !target_find(&target, pid, error))
        return false;
    uint8_t byte;
    if (!target_read(&target, 0, &byte, 1) && errno == EPERM)
        return error_set_code(error, ERROR_PERMISSION,
                              "no permission to read the memory of process %d; run jitscope as "
                              "root, or see kernel.yama.ptrace_scope",
                              pid);
    live->options = (struct runtime_options){.wants_all_code = true, .is_snapshot = true};
    live->host = runtime_host_create(
        &live->options, (struct runtime_listener){.warned = keep_warning, .context = live}, error);
    if (!live->host)
        return false;
    live->process = runtime_process_attach(live->host, &target);
    runtime_process_list_code(live->process);
    return true;
}

void live_process_clear(struct live_process *live)
{
    if (live->process)
        runtime_process_destroy(live->process, RUNTIME_LEFT);
    runtime_host_destroy(live->host);
    g_free(live->warning);
}

bool live_process_explain(struct live_process *live, GError **error)
{
    runtime_process_destroy(g_steal_pointer(&live->process), RUNTIME_LEFT);
    if (live->warning) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        error_set(error, "%s (%s)", cause->message, live->warning);
    }
    return false;
}
