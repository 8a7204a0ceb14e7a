#include "target/stop/freeze.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "target/status.h"
#include "target/stop/all_threads.h"

#define PATIENCE (5 * SECOND)
#define FOR_EVER UINT64_MAX

static bool holds(void *context, pid_t tid)
{
    const struct freeze *freeze = context;
    for (size_t i = 0; i < freeze->threads->len; i++)
        if (freeze_thread(freeze, i)->tid == tid)
            return true;
    return false;
}

static enum stopper_result interrupt(void *context, pid_t tid, GError **error)
{
    struct freeze *freeze = context;
    struct stopper thread = {tid, .abi = freeze->abi, .may_be_waiting = true};
    enum stopper_result result = stopper_interrupt(&thread, error);
    if (result == STOPPER_DONE)
        g_array_append_val(freeze->asked, thread);
    return result;
}

static bool await_stops(void *context, GError **error)
{
    struct freeze *freeze = context;
    GArray *asked = freeze->asked;

    /* The end of the first thread is not reported until that of all others has been. */
    for (size_t i = asked->len; i-- > 0;) {
        struct stopper *thread = &g_array_index(asked, struct stopper, i);
        enum stopper_result stop = stopper_await(thread, freeze->late->len ? 0 : PATIENCE);
        if (stop != STOPPER_GONE)
            g_array_append_vals(stop == STOPPER_DONE ? freeze->threads : freeze->late, thread, 1);
    }
    g_array_set_size(asked, 0);
    return freeze->late->len == 0 ||
           error_set(error, "thread %d is busy in the kernel and did not stop; try again",
                     g_array_index(freeze->late, struct stopper, 0).tid);
}

bool freeze_begin(struct freeze *freeze, GError **error)
{
    freeze->threads = g_array_new(false, false, sizeof(struct stopper));
    freeze->late = g_array_new(false, false, sizeof(struct stopper));
    freeze->asked = g_array_new(false, false, sizeof(struct stopper));
    freeze->memory = -1;
    if (!all_threads_take(freeze->target->pid,
                          (struct thread_taker){holds, interrupt, await_stops, freeze}, error))
        return false;
    if (freeze->threads->len == 0)
        return error_set(error, "process %d has ended", freeze->target->pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", freeze_thread(freeze, 0)->tid);
    freeze->memory = open(path, O_WRONLY | O_CLOEXEC);
    return freeze->memory >= 0 || error_set_errno(error, "cannot open %s", path);
}

void freeze_clear(struct freeze *freeze)
{
    file_close(&freeze->memory);
    for (size_t i = 0; i < freeze->threads->len; i++)
        stopper_release(freeze_thread(freeze, i));
    for (size_t i = 0; i < freeze->late->len; i++)
        if (stopper_await(&g_array_index(freeze->late, struct stopper, i), FOR_EVER) ==
            STOPPER_DONE)
            stopper_release(&g_array_index(freeze->late, struct stopper, i));
    g_array_unref(freeze->threads);
    g_array_unref(freeze->asked);
    g_array_unref(freeze->late);
}

bool freeze_write(const struct freeze *freeze, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(freeze->memory, bytes, size, address) == (ssize_t)size;
}

bool freeze_is_sandboxed(pid_t pid)
{
    return status_has_own_filter(pid);
}
