#include "patch/commit.h"

#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "patch/room.h"
#include "patch/vacate.h"

#define PATIENCE (5 * SECOND)
/* How long one thread may run while the others wait. */
#define SHORTEST_RUN MILLISECOND
#define LONGEST_RUN (256 * MILLISECOND)

struct change {
    struct runtime_process *process;
    const struct edit_record *outgoing;
    struct edit_record *incoming;
    const struct edit_record *either;
};

/* Writes only what differs, since a runtime may rewrite the rest whenever it likes. */
static bool write_differences(const struct freeze *freeze, uint64_t address, const uint8_t *from,
                              const uint8_t *to, size_t size)
{
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && from[end] != to[end];)
            end++;
        if (end > start && !freeze_write(freeze, address + start, to + start, end - start))
            return false;
    }
    return true;
}

static bool write_record(const struct freeze *freeze, struct edit_record *record)
{
    record->time = clock_now();
    g_autoptr(GByteArray) bytes = edit_record_encode(record);
    return bytes->len <= record->end - record->start &&
           freeze_write(freeze, record->start + EDIT_DETOURS_OFFSET,
                        bytes->data + EDIT_DETOURS_OFFSET, bytes->len - EDIT_DETOURS_OFFSET) &&
           freeze_write(freeze, record->start, bytes->data, EDIT_DETOURS_OFFSET);
}

/* Sets `wanted` to what the function is to hold. False if `live` is not what the plan expects. */
static bool work_out(const struct change *change, const uint8_t *live, uint8_t *wanted)
{
    size_t size = change->either->original->len;
    memcpy(wanted, live, size);
    if (change->outgoing) {
        if (!edit_record_is_in_force(change->outgoing, &change->process->target))
            return false;
        edit_record_overlay(change->outgoing, change->outgoing->original, wanted);
    }
    if (!change->incoming)
        return true;
    /* Another jitscope may have got in first. */
    g_autoptr(GPtrArray) records = edit_records_list(&change->process->target);
    for (size_t i = 0; i < records->len; i++) {
        const struct edit_record *record = records->pdata[i];
        if (record->address == change->incoming->address &&
            (!change->outgoing || record->time != change->outgoing->time))
            return false;
    }
    g_autofree uint8_t *expected = g_memdup2(wanted, size);
    edit_record_overlay(change->incoming, change->incoming->original, expected);
    bool is_current = memcmp(expected, wanted, size) == 0;
    edit_record_overlay(change->incoming, change->incoming->edited, wanted);
    return is_current;
}

static enum commit_result swap(const struct change *change, const struct freeze *freeze,
                               GError **error)
{
    struct edit_record *incoming = change->incoming;
    uint64_t address = change->either->address;
    size_t size = change->either->original->len;
    g_autofree uint8_t *live = g_malloc(size), *wanted = g_malloc(size);
    if (!target_read(freeze->target, address, live, size) || !work_out(change, live, wanted))
        return COMMIT_OUTDATED;
    enum room_result room =
        incoming ? room_map(freeze, incoming->start, incoming->end, error) : ROOM_DONE;
    if (room != ROOM_DONE)
        return room == ROOM_TAKEN ? COMMIT_OUTDATED : COMMIT_FAILED;
    bool is_written = (!incoming || write_record(freeze, incoming)) &&
                      write_differences(freeze, address, live, wanted, size);
    if (!is_written) {
        error_set_errno(error,
                        "the code cannot be written, as when it is mapped shared and read-only");
        write_differences(freeze, address, wanted, live, size);
    }
    const struct edit_record *unused = is_written ? change->outgoing : incoming;
    if (unused)
        room_unmap(freeze, unused->start, unused->end);
    return is_written ? COMMIT_DONE : COMMIT_FAILED;
}

static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static enum commit_result try_until_vacated(const struct change *change, GError **error)
{
    pid_t obstacle = 0;
    uint64_t deadline = clock_now() + PATIENCE;
    for (uint64_t run = SHORTEST_RUN; clock_now() < deadline && !is_interrupted();
         run = MIN(run + run / 4, LONGEST_RUN)) {
        if (run > SHORTEST_RUN)
            g_usleep(run / 2 / MICROSECOND);
        AUTO_CLEAR(freeze)
        freeze = {&change->process->target,
                  .restart_broken_call = arch_host()->restart_broken_call};
        if (!freeze_begin(&freeze, error))
            return COMMIT_FAILED;
        obstacle = vacate(&freeze, change->process, change->outgoing, change->incoming, run);
        if (!obstacle && room_has_caller(&freeze))
            return swap(change, &freeze, error);
    }
    if (is_interrupted())
        error_set(error, "interrupted, so nothing was changed");
    else if (!obstacle)
        error_set(
            error,
            "every thread of process %d keeps getting signals, so nothing was changed; try again",
            change->process->target.pid);
    else
        error_set(
            error,
            "thread %d never leaves the code between the first change and the last, so nothing "
            "was changed; keep the changes inside one loop, or closer together",
            obstacle);
    return COMMIT_FAILED;
}

enum commit_result commit(struct runtime_process *process, const struct edit_record *outgoing,
                          struct edit_record *incoming, GError **error)
{
    if (!outgoing && !incoming)
        return COMMIT_DONE;
    if (freeze_is_sandboxed(process->target.pid)) {
        error_set(error,
                  "process %d has a seccomp filter that may kill it for mapping an edit; run "
                  "jitscope in the same container, or the program without its sandbox",
                  process->target.pid);
        return COMMIT_FAILED;
    }
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    enum commit_result result = try_until_vacated(
        &(struct change){process, outgoing, incoming, outgoing ?: incoming}, error);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return result;
}
