#include "cli/look.h"

#include <errno.h>

#include "base/error.h"
#include "cli/cli.h"

static void keep_warning(void *context, const char *warning)
{
    struct look *look = context;
    look->warning = look->warning ?: g_strdup(warning);
}

bool look_begin(struct look *look, const char *pid_text, GError **error)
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
    look->options = (struct runtime_options){.wants_all_code = true, .is_one_look = true};
    look->host = runtime_host_create(
        &look->options, (struct runtime_listener){.warned = keep_warning, .context = look}, error);
    if (!look->host)
        return false;
    look->process = runtime_process_attach(look->host, &target);
    runtime_process_list_code(look->process);
    return true;
}

void look_clear(struct look *look)
{
    if (look->process)
        runtime_process_destroy(look->process, RUNTIME_LEFT);
    runtime_host_destroy(look->host);
    g_free(look->warning);
}

bool look_explain(struct look *look, GError **error)
{
    runtime_process_destroy(g_steal_pointer(&look->process), RUNTIME_LEFT);
    if (look->warning) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        error_set(error, "%s (%s)", cause->message, look->warning);
    }
    return false;
}
