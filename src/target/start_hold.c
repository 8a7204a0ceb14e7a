#include "target/start_hold.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "target/stop/exec_rights.h"
#include "target/stop/stopper.h"

#define LONGEST_LOADING (10 * SECOND)
#define PAUSE (200 * MICROSECOND)

static int open_memory(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    return open(path, O_RDWR | O_CLOEXEC);
}

static uint64_t find_entry(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", pid), *pairs = NULL;
    size_t size = 0;
    g_file_get_contents(path, &pairs, &size, NULL);
    for (size_t i = 0; i < size / sizeof(Elf64_auxv_t); i++)
        if (((Elf64_auxv_t *)pairs)[i].a_type == AT_ENTRY)
            return ((Elf64_auxv_t *)pairs)[i].a_un.a_val;
    return 0;
}

/* Signals may stop it on its way there. */
static bool await_exec(pid_t pid)
{
    for (siginfo_t event = {0}; waitid(P_PID, pid, &event, WSTOPPED | WEXITED | WNOWAIT) == 0 &&
                                event.si_code == CLD_TRAPPED;) {
        if (event.si_status >> 8 == PTRACE_EVENT_EXEC)
            return true;
        ptrace(PTRACE_CONT, pid, NULL,
               (void *)(intptr_t)(event.si_status >> 8 ? 0 : event.si_status));
    }
    return false;
}

static bool is_at_entry(const struct start_hold *hold, const struct call_abi *abi)
{
    struct stopper thread = {hold->pid, .abi = abi, .may_be_waiting = true};
    if (stopper_interrupt(&thread, NULL) != STOPPER_DONE ||
        stopper_await(&thread, UINT64_MAX) != STOPPER_DONE)
        return true;
    stopper_release(&thread);
    return thread.words[abi->pc_word] == hold->address;
}

bool start_hold_launch(struct start_hold *hold, struct launch *launch, const uint8_t *self_jump,
                       size_t size, const struct call_abi *abi, GError **error)
{
    *hold = (struct start_hold){0};
    if (ptrace(PTRACE_SEIZE, launch->pid, NULL, PTRACE_O_TRACEEXEC) != 0) {
        stopper_explain_refusal(launch->pid, error);
        return false;
    }
    if (!launch_release(launch, error))
        return false;
    struct stopper thread = {launch->pid, .abi = abi};
    if (!await_exec(launch->pid) || !stopper_read_registers(&thread))
        return true;
    AUTO_CLOSE int memory = open_memory(launch->pid);
    uint64_t entry = exec_rights_are_lost(&thread) ? 0 : find_entry(launch->pid);
    if (entry && file_read_at(memory, hold->covered, size, entry) == size &&
        pwrite(memory, self_jump, size, entry) == (ssize_t)size) {
        hold->pid = launch->pid;
        hold->address = entry;
        hold->size = size;
    }
    stopper_resume(&thread);
    for (uint64_t deadline = clock_now() + LONGEST_LOADING;
         hold->pid && clock_now() < deadline && !is_at_entry(hold, abi);)
        g_usleep(PAUSE / MICROSECOND);
    return true;
}

void start_hold_release(struct start_hold *hold)
{
    AUTO_CLOSE int memory = hold->pid ? open_memory(hold->pid) : -1;
    if (memory >= 0 && pwrite(memory, hold->covered, hold->size, hold->address) > 0)
        hold->pid = 0;
}
