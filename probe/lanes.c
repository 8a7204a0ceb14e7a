/* Gives each thread a lane: the same one in every instrumented module of the process. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "probe.h"

/* Modules know nothing of each other, so they meet at an address far from where Linux maps. */
#define MEETING_PLACE 0x6a1750000000

enum {
    CROWDED_LANE = PROBE_LANE_COUNT - 1 /* for all the threads that find no other */
};

/* A fork leaves it zeroed in the child, lock and all. */
struct lane_table {
    bool is_locked;
    struct holder {
        uint64_t thread_pointer;
        long tid;
    } holders[CROWDED_LANE];
};

static struct lane_table *open_table(const struct probe_header *header)
{
    char *rows = probe_lane_at(header, 0);
    long table = SYSTEM_CALL(mmap, MEETING_PLACE, sizeof(struct lane_table), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (table == -EEXIST || table == MEETING_PLACE) {
        table = MEETING_PLACE;
        SYSTEM_CALL(madvise, table, sizeof(struct lane_table), MADV_WIPEONFORK);
    } else {
        table = (long)(rows + sizeof(struct probe_lane));
    }
    SYSTEM_CALL(madvise, rows, PROBE_ROW_SIZE, MADV_WIPEONFORK);
    SYSTEM_CALL(madvise, rows, PROBE_ROW_SIZE, MADV_NOHUGEPAGE);
    return (struct lane_table *)table;
}

static size_t choose_lane(const struct lane_table *table, struct holder thread)
{
    /* A thread that had our thread pointer has ended. */
    for (size_t lane = 0; lane < CROWDED_LANE; lane++)
        if (table->holders[lane].tid == thread.tid ||
            table->holders[lane].thread_pointer == thread.thread_pointer)
            return lane;
    /* A forked child stays in its lane, where other modules have counters for it. */
    size_t present = machine_lane_offset() / PROBE_LANE_SIZE;
    if (present < CROWDED_LANE && !table->holders[present].tid)
        return present;
    long pid = SYSTEM_CALL(getpid, 0);
    for (size_t lane = 0; lane < CROWDED_LANE; lane++)
        if (!table->holders[lane].tid ||
            SYSTEM_CALL(tgkill, pid, table->holders[lane].tid, 0) == -ESRCH)
            return lane;
    return CROWDED_LANE;
}

static void take_lane(const struct probe_header *header, struct lane_table *table)
{
    struct holder thread = {machine_thread_pointer(), SYSTEM_CALL(gettid, 0)};
    size_t number = MACHINE_HAS_LANES ? choose_lane(table, thread) : 0;
    char *start = probe_lane_at(header, number);
    struct probe_lane *lane = (struct probe_lane *)start;
    if (!lane->is_attached)
        probe_attach(header, start);
    lane->is_attached = true;
    if (number == CROWDED_LANE) {
        probe_prepare_sharing(header, start);
        lane->is_crowded = true;
    } else {
        table->holders[number] = thread;
        lane->owner = thread.thread_pointer;
    }
    machine_set_lane_offset(number * PROBE_LANE_SIZE);
}

void probe_enter(const struct probe_header *header)
{
    /* A handler would come in here again, and wait for its own thread's lock. */
    uint64_t all = UINT64_MAX, mask = 0;
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    struct probe_state *state = probe_state_of(header);
    struct lane_table *table = __atomic_load_n(&state->table, __ATOMIC_ACQUIRE);
    if (!table) {
        table = open_table(header);
        __atomic_store_n(&state->table, table, __ATOMIC_RELEASE);
    }
    while (__atomic_test_and_set(&table->is_locked, __ATOMIC_ACQUIRE))
        SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 20000});
    take_lane(header, table);
    __atomic_clear(&table->is_locked, __ATOMIC_RELEASE);
    SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

/* Functions read the thread pointer on entry, and a static program has none at first. */
void probe_start(const struct probe_header *header)
{
    machine_lend_thread_pointer(&probe_state_of(header)->first_thread_block);
}
