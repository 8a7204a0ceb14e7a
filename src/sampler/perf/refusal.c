#include "sampler/perf/refusal.h"

#include <errno.h>

#include "base/error.h"
#include "base/files/file.h"

bool perf_refusal_explain(int error_number, GError **error)
{
    int paranoid = file_read_number("/proc/sys/kernel/perf_event_paranoid", 0);
    if (error_number == EACCES && paranoid > 2)
        return error_set_code(error, ERROR_PERMISSION,
                              "perf events are refused because kernel.perf_event_paranoid is %d; "
                              "'sudo sysctl kernel.perf_event_paranoid=2' allows them (on the "
                              "host, if this is a container)",
                              paranoid);
    /* A filter refuses first. Debian's kernel would then refuse too, even with CAP_PERFMON. */
    if ((error_number == EPERM || error_number == ENOSYS) && paranoid > 2)
        return error_set_code(
            error, ERROR_PERMISSION,
            "perf events are refused (%s), most likely by a container, and "
            "kernel.perf_event_paranoid is %d; allow perf_event_open with both 'sudo sysctl "
            "kernel.perf_event_paranoid=2' on the host and 'docker run --cap-add PERFMON', or for "
            "root with '--cap-add SYS_ADMIN'",
            g_strerror(error_number), paranoid);
    if (error_number == EACCES || error_number == EPERM || error_number == ENOSYS)
        return error_set_code(
            error, ERROR_PERMISSION,
            "perf events are refused (%s), most likely by a container or a "
            "security policy; allow perf_event_open, as 'docker run --cap-add PERFMON' does",
            g_strerror(error_number));
    if (error_number == EMFILE || error_number == ENFILE)
        return error_set(error, "too many open files for perf events; raise 'ulimit -n'");
    return error_set_code(error, error_number == ENOMEM ? ERROR_FAILED : ERROR_PERMISSION,
                          "cannot open a perf event (%s); they need Linux 4.4 or later",
                          g_strerror(error_number));
}
