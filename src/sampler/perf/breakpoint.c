#include "sampler/perf/breakpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "base/containers/each.h"
#include "base/error.h"
#include "base/files/file.h"
#include "base/portability/perf_flags.h"
#include "sampler/perf/fd_pool.h"
#include "target/target.h"

enum {
    MOST_PASSES = 3,
    TABLE_DIVISOR = 64, /* a recording may have many */
};

struct perf_breakpoint {
    struct perf_group group; /* of one */
    struct perf_fd_pool *pool;
    uint64_t lost;
};

void perf_breakpoint_describe(struct perf_event_attr *attribute, uint64_t address)
{
    attribute->type = PERF_TYPE_BREAKPOINT;
    attribute->config = 0;
    attribute->bp_type = HW_BREAKPOINT_X;
    attribute->bp_addr = address;
    attribute->bp_len = sizeof(long);
    attribute->sample_period = 1;
    attribute->exclude_user = attribute->disabled = false;
    attribute->exclude_kernel = true;
}

static bool is_accepted(struct perf_event_attr attribute)
{
    attribute.disabled = true;
    AUTO_CLOSE int trial = perf_open(&attribute, 0, -1);
    return trial >= 0;
}

static struct perf_event_attr describe(const struct perf_group *group, uint64_t address)
{
    struct perf_event_attr attribute = group->members[0];
    perf_breakpoint_describe(&attribute, address);
    /* Before Linux 5.13, child processes get it too. Their hits are not asked for, and are dropped.
     */
    const uint64_t flags = PERF_FLAG_INHERIT_THREAD | PERF_FLAG_REMOVE_ON_EXEC;
    perf_flags_set(&attribute, flags, true);
    perf_flags_set(&attribute, flags, is_accepted(attribute));
    return attribute;
}

bool perf_breakpoint_check(const struct perf_group *group, GError **error)
{
    if (!group->members[0].inherit)
        return error_set(error, "before Linux 6.12, a breakpoint cannot go with a group of "
                                "counters; name at most one counter");
    return is_accepted(describe(group, (uintptr_t)describe)) ||
           error_set(error,
                     "there is no hardware breakpoint (%s), as in some virtual machines and "
                     "emulators; record on another machine",
                     g_strerror(errno));
}

bool perf_breakpoint_is_hit(uint32_t copy_size)
{
    return copy_size <= perf_breakpoint_copy_size(UINT32_MAX) &&
           copy_size == perf_breakpoint_copy_size(copy_size + sizeof(uint64_t));
}

static int open_thread(struct perf_breakpoint *breakpoint, const GArray *rings, pid_t tid)
{
    int failure = 0;
    for (size_t i = 0; i < rings->len && !failure; i++)
        failure = perf_fd_pool_open(breakpoint->pool, breakpoint->group.members, 1, tid,
                                    &g_array_index(rings, struct perf_ring, i), 0);
    return failure == ESRCH ? 0 : failure;
}

/* We cannot tell whether a thread that is new in a later pass has inherited it. */
static int open_threads(struct perf_breakpoint *breakpoint, const GArray *rings, pid_t pid)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        g_autoptr(GArray) tids = target_threads(pid);
        FOR_EACH_IN (tids, pid_t, tid) {
            int failure = g_hash_table_add(covered, GINT_TO_POINTER(*tid))
                              ? open_thread(breakpoint, rings, *tid)
                              : 0;
            if (failure && (pass == 0 || failure != ENOSPC))
                return failure;
        }
    }
    return 0;
}

struct perf_breakpoint *perf_breakpoint_open(struct perf_breakpoint_request request, GError **error)
{
    struct perf_breakpoint *breakpoint = g_new(struct perf_breakpoint, 1);
    *breakpoint = (struct perf_breakpoint){
        .group = {1, .members = {describe(request.group, request.address)}},
        .pool = perf_fd_pool_create(request.rings, TABLE_DIVISOR),
    };
    breakpoint->group.members[0].sample_stack_user =
        perf_breakpoint_copy_size(request.largest_copy);
    int failure = open_threads(breakpoint, request.rings, request.pid);
    if (!failure)
        return breakpoint;
    perf_breakpoint_close(breakpoint);
    if (failure == ENOSPC)
        error_set(error,
                  "its threads have no debug register left; end other debuggers and profilers");
    else
        error_set(error,
                  "a breakpoint cannot be set in it (%s); 'jitscope doctor' says what perf "
                  "events need",
                  g_strerror(failure));
    return NULL;
}

static void add_lost(int fd, G_GNUC_UNUSED int role, void *context)
{
    struct perf_breakpoint *breakpoint = context;
    breakpoint->lost += perf_group_read(&breakpoint->group, fd).lost;
}

uint64_t perf_breakpoint_close(struct perf_breakpoint *breakpoint)
{
    perf_fd_pool_visit(breakpoint->pool, add_lost, breakpoint);
    perf_fd_pool_destroy(breakpoint->pool);
    uint64_t lost = breakpoint->lost;
    g_free(breakpoint);
    return lost;
}
