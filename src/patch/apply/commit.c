#include "patch/apply/commit.h"

#include <signal.h>

#include "arch/editing.h"
#include "base/clock.h"
#include "base/error.h"
#include "patch/apply/pieces.h"
#include "patch/apply/swap.h"
#include "patch/apply/vacate.h"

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

/* The function as it is, and as it is to be. */
struct versions {
    uint8_t *live, *wanted;
    GArray *pieces;
};

static void versions_clear(struct versions *versions)
{
    g_free(versions->live);
    g_free(versions->wanted);
    g_clear_pointer(&versions->pieces, g_array_unref);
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

static bool read_versions(const struct change *change, struct versions *versions)
{
    size_t size = change->either->original->len;
    versions_clear(versions);
    *versions = (struct versions){g_malloc(size), g_malloc(size), NULL};
    if (!target_read(&change->process->target, change->either->address, versions->live, size) ||
        !work_out(change, versions->live, versions->wanted))
        return false;
    versions->pieces =
        pieces_find(change->outgoing, change->incoming, versions->live, versions->wanted);
    return true;
}

static enum commit_result map_and_swap(const struct change *change, struct versions *versions,
                                       struct guard *guard, GError **error)
{
    if (!read_versions(change, versions))
        return COMMIT_OUTDATED;
    enum guard_result mapped =
        change->incoming ? swap_put_record(guard, change->incoming, error) : GUARD_DONE;
    if (mapped != GUARD_DONE)
        return mapped == GUARD_AGAIN ? COMMIT_OUTDATED : COMMIT_FAILED;
    struct swap swap = {change->either->address,
                        versions->pieces,
                        versions->live,
                        versions->wanted,
                        edit_record_mapping(change->incoming),
                        edit_record_mapping(change->outgoing)};
    return swap_begin(guard, &swap, error) ? COMMIT_DONE : COMMIT_FAILED;
}

static size_t changed_bytes(const struct edit_record *record)
{
    size_t size = 0;
    for (size_t i = 0; record && i < record->changes->len; i++)
        size += edit_record_change(record, i)->size;
    return size;
}

/* False if it should be tried again; `obstacle` is then the thread that was in the way, or 0. */
static bool attempt(const struct change *change, uint64_t run, pid_t *obstacle,
                    enum commit_result *result, GError **error)
{
    *result = COMMIT_FAILED;
    *obstacle = 0;
    AUTO_CLEAR(versions) versions = {0};
    AUTO_CLEAR(freeze)
    freeze = {&change->process->target, .abi = arch_host()->call_abi};
    if (!freeze_begin(&freeze, error))
        return true;
    size_t barrier_bytes = VACATE_BARRIER_COUNT * arch_editing(arch_host())->self_jump_size;
    AUTO_CLEAR(guard)
    guard = {&freeze, .capacity = changed_bytes(change->outgoing) +
                                  changed_bytes(change->incoming) + barrier_bytes};
    enum guard_result begun = guard_begin(&guard, error);
    if (begun != GUARD_DONE)
        return begun == GUARD_FAILED;
    /* Barriers go only into code that is still the function. */
    if (read_versions(change, &versions))
        *obstacle = vacate(&guard, change->process, change->outgoing, change->incoming, run);
    if (!*obstacle)
        *result =
            versions.pieces ? map_and_swap(change, &versions, &guard, error) : COMMIT_OUTDATED;
    return !*obstacle;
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
        enum commit_result result;
        if (attempt(change, run, &obstacle, &result, error))
            return result;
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
    return obstacle && !is_interrupted() ? COMMIT_OBSTRUCTED : COMMIT_FAILED;
}

enum commit_result commit(struct runtime_process *process, const struct edit_record *outgoing,
                          struct edit_record *incoming, GError **error)
{
    if (!outgoing && !incoming)
        return COMMIT_DONE;
    if (!guard_check_sandbox(process->target.pid, error))
        return COMMIT_FAILED;
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    enum commit_result result = try_until_vacated(
        &(struct change){process, outgoing, incoming, outgoing ?: incoming}, error);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return result;
}
