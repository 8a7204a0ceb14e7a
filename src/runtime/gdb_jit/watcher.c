#include "runtime/gdb_jit/watcher.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "base/lock.h"
#include "base/low_latency.h"
#include "runtime/gdb_jit/breakpoint.h"
#include "runtime/gdb_jit/dates.h"

#define SHORTEST_PAUSE (100 * MICROSECOND)
#define LONGEST_BLIND_PAUSE (4 * MILLISECOND)
#define LONGEST_PAUSE SECOND
#define LONGEST_LINKING SECOND

enum {
    MAX_ROUNDS = 4,
    MAX_UNLINKED = 8, /* the others are read again when they are sampled */
    /* A hit costs the program some 10 µs, and a linker may have merged the hook with hot code. */
    MAX_HITS_A_SECOND = 10000,
    BROKEN_POLLS_OF_DAMAGE = 3,
};

struct gdb_jit_watcher {
    pid_t pid;
    GThread *thread;
    int stop_fd;
    struct gdb_jit_breakpoint *breakpoint;

    GMutex lock; /* of all that follows */
    struct gdb_jit_registry *registry;
    GArray *changes;     /* that nobody has taken yet */
    GPtrArray *unlinked; /* objects whose code is still to be relocated */
    uint64_t last_poll, poll_cost, last_change;

    bool gets_hits;
    GArray *hits; /* their times, since the list was last seen at rest */
    int64_t owed; /* hits less changes; -1 when we saw a change before it was announced */
    uint64_t second_start, hits_in_second;

    bool is_attaching;
    bool is_behind; /* the last poll did not see the whole list at rest */
    unsigned broken_polls;
    bool has_seen_removal;
    struct gdb_jit_losses losses;
};

static void switch_hits(struct gdb_jit_watcher *watcher, bool is_on)
{
    gdb_jit_breakpoint_switch(watcher->breakpoint, is_on);
    gdb_jit_breakpoint_drain(watcher->breakpoint, watcher->hits);
    g_array_set_size(watcher->hits, 0);
    watcher->gets_hits = is_on;
    watcher->owed = 0;
    watcher->is_behind = true;
    watcher->last_change = clock_now();
}

/* Returns whether there were any. */
static bool drain_hits(struct gdb_jit_watcher *watcher)
{
    if (!watcher->gets_hits)
        return false;
    size_t before = watcher->hits->len;
    bool has_all = gdb_jit_breakpoint_drain(watcher->breakpoint, watcher->hits);
    size_t count = watcher->hits->len - before;
    if (clock_now() - watcher->second_start > SECOND) {
        watcher->second_start = clock_now();
        watcher->hits_in_second = 0;
    }
    watcher->hits_in_second += count;
    watcher->owed += count;
    if (!has_all || watcher->hits_in_second > MAX_HITS_A_SECOND)
        switch_hits(watcher, false);
    return count > 0;
}

/* Scans until no hit interrupts it, and returns whether it came to that. */
static bool scan(struct gdb_jit_watcher *watcher, enum gdb_jit_scan *result)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        size_t before = watcher->changes->len;
        const GArray *hits = watcher->hits;
        bool is_counted =
            hits->len > 0 && watcher->owed >= 0 && watcher->last_poll && !watcher->broken_polls;
        struct gdb_jit_forecast forecast = {
            watcher->owed, hits->len > 1 ? g_array_index(hits, uint64_t, hits->len - 2) : 0};
        *result = gdb_jit_registry_scan(watcher->registry, is_counted ? &forecast : NULL,
                                        watcher->changes);
        watcher->owed -= watcher->changes->len - before;
        if (!drain_hits(watcher))
            return true;
    }
    return false;
}

static void note_change(struct gdb_jit_watcher *watcher, struct gdb_jit_change *change)
{
    if (!watcher->last_poll) {
        change->time = watcher->is_attaching ? 0 : change->seen;
        change->is_time_exact = true;
    }
    watcher->has_seen_removal |= change->is_removal;
    if (change->is_removal)
        return;
    watcher->losses.may_miss |= !watcher->gets_hits && watcher->has_seen_removal;
    if (!change->object)
        watcher->losses.unusable++;
    else if (!gdb_jit_object_refresh(change->object))
        g_ptr_array_add(watcher->unlinked, gdb_jit_object_retain(change->object));
}

static void note_missed(struct gdb_jit_watcher *watcher, uint64_t count)
{
    if (!watcher->losses.missed)
        watcher->losses.first_miss = g_array_index(watcher->hits, uint64_t, 0);
    watcher->losses.missed += count;
}

/* The process ended with changes that we never saw, so any object may have been replaced. */
static void lose_track(struct gdb_jit_watcher *watcher)
{
    size_t before = watcher->changes->len;
    gdb_jit_registry_forget(watcher->registry, watcher->changes);
    int64_t left = watcher->owed - (int64_t)(watcher->changes->len - before);
    note_missed(watcher, MAX((left + 1) / 2, 1));
}

/* With the list at rest, the hits that no change explains were objects that came and went. */
static void settle(struct gdb_jit_watcher *watcher, enum gdb_jit_scan result)
{
    if (result == GDB_JIT_SCAN_TORN)
        return;
    if (result == GDB_JIT_SCAN_WHOLE && watcher->owed > 1)
        note_missed(watcher, watcher->owed / 2);
    watcher->owed = watcher->owed == -1 && watcher->last_poll && watcher->gets_hits ? -1 : 0;
    g_array_set_size(watcher->hits, 0);
    watcher->is_behind = result != GDB_JIT_SCAN_WHOLE;
    watcher->broken_polls = result == GDB_JIT_SCAN_BROKEN ? watcher->broken_polls + 1 : 0;
    watcher->losses.is_damaged |= watcher->broken_polls == BROKEN_POLLS_OF_DAMAGE;
}

static void poll_list(struct gdb_jit_watcher *watcher)
{
    uint64_t began = clock_now();
    size_t before = watcher->changes->len;
    enum gdb_jit_scan result;
    bool is_at_rest = scan(watcher, &result);
    if (result == GDB_JIT_SCAN_FAILED && watcher->owed > 1 && watcher->last_poll)
        lose_track(watcher);
    size_t count = watcher->changes->len - before;
    struct gdb_jit_evidence evidence = {
        .hits = watcher->gets_hits ? watcher->hits : NULL,
        .is_complete = is_at_rest && watcher->owed == 0 && watcher->hits->len == count,
        .last_poll = watcher->last_poll,
        .this_poll = began,
    };
    if (count > 0) {
        struct gdb_jit_change *changes =
            &g_array_index(watcher->changes, struct gdb_jit_change, before);
        gdb_jit_date_changes(changes, count, &evidence);
        for (size_t i = 0; i < count; i++)
            note_change(watcher, &changes[i]);
        watcher->last_change = began;
    }
    watcher->is_behind = true;
    if (is_at_rest)
        settle(watcher, result);
    watcher->last_poll = began;
    watcher->poll_cost = clock_now() - began;
}

static bool should_poll(struct gdb_jit_watcher *watcher)
{
    return drain_hits(watcher) || !watcher->last_poll ||
           (watcher->is_behind && watcher->broken_polls < BROKEN_POLLS_OF_DAMAGE) ||
           gdb_jit_registry_has_moved(watcher->registry);
}

static void await_linking(struct gdb_jit_watcher *watcher, uint64_t quiet_time)
{
    for (size_t i = watcher->unlinked->len; i-- > 0;)
        if (gdb_jit_object_refresh(watcher->unlinked->pdata[i]) || quiet_time > LONGEST_LINKING ||
            i + MAX_UNLINKED < watcher->unlinked->len)
            g_ptr_array_remove_index(watcher->unlinked, i);
}

/* Returns how long to sleep, or 0 for until a hit. The longer it is quiet, the longer we sleep. */
static uint64_t take_turn(struct gdb_jit_watcher *watcher)
{
    AUTO_LOCK(&watcher->lock);
    if (!watcher->gets_hits || should_poll(watcher))
        poll_list(watcher);
    uint64_t quiet_time = clock_now() - watcher->last_change;
    await_linking(watcher, quiet_time);
    if (!watcher->gets_hits && watcher->breakpoint && quiet_time > SECOND)
        switch_hits(watcher, true);
    if (!watcher->gets_hits)
        return MAX(CLAMP(quiet_time / 64, SHORTEST_PAUSE, LONGEST_BLIND_PAUSE),
                   MIN(10 * watcher->poll_cost, LONGEST_PAUSE));
    return watcher->unlinked->len ? MAX(SHORTEST_PAUSE, quiet_time / 2) : 0;
}

static void *run(void *context)
{
    struct gdb_jit_watcher *watcher = context;
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct pollfd));
    g_array_append_vals(waits, &(struct pollfd){watcher->stop_fd, POLLIN, 0}, 1);
    if (watcher->breakpoint)
        gdb_jit_breakpoint_list_fds(watcher->breakpoint, waits);
    struct pollfd *fds = (struct pollfd *)waits->data;
    low_latency_thread();
    while (!fds[0].revents) {
        uint64_t pause = take_turn(watcher);
        struct timespec timeout = clock_to_timespec(pause);
        ppoll(fds, waits->len, pause ? &timeout : NULL, NULL);
        for (size_t i = 1; i < waits->len; i++)
            if (fds[i].revents & ~POLLIN)
                fds[i].fd = -1; /* its thread has exited */
    }
    return NULL;
}

struct gdb_jit_watcher *gdb_jit_watcher_create(const struct target *target, uint64_t descriptor,
                                               bool is_attaching)
{
    struct gdb_jit_watcher *watcher = g_new(struct gdb_jit_watcher, 1);
    *watcher = (struct gdb_jit_watcher){
        .pid = target->pid,
        .stop_fd = -1,
        .registry = gdb_jit_registry_create(target, descriptor),
        .hits = g_array_new(false, false, sizeof(uint64_t)),
        .changes = gdb_jit_changes_create(),
        .unlinked = g_ptr_array_new_with_free_func(gdb_jit_object_release),
        .is_attaching = is_attaching,
    };
    g_mutex_init(&watcher->lock);
    return watcher;
}

void gdb_jit_watcher_start(struct gdb_jit_watcher *watcher, uint64_t hook)
{
    watcher->breakpoint = hook ? gdb_jit_breakpoint_create(watcher->pid, hook) : NULL;
    watcher->gets_hits = watcher->breakpoint;
    watcher->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (watcher->stop_fd >= 0)
        watcher->thread = g_thread_try_new("gdb-jit", run, watcher, NULL);
}

static bool is_being_linked(const struct gdb_jit_watcher *watcher, size_t change)
{
    const void *object = g_array_index(watcher->changes, struct gdb_jit_change, change).object;
    return g_ptr_array_find(watcher->unlinked, object, NULL);
}

GArray *gdb_jit_watcher_take(struct gdb_jit_watcher *watcher, bool awaits_linking)
{
    AUTO_LOCK(&watcher->lock);
    if (should_poll(watcher))
        poll_list(watcher);
    if (awaits_linking)
        await_linking(watcher, clock_now() - watcher->last_change);
    size_t ready = 0;
    while (ready < watcher->changes->len && !(awaits_linking && is_being_linked(watcher, ready)))
        ready++;
    if (ready == 0)
        return NULL;
    GArray *changes = watcher->changes;
    watcher->changes = gdb_jit_changes_create();
    g_array_append_vals(watcher->changes, &g_array_index(changes, struct gdb_jit_change, ready),
                        changes->len - ready);
    changes->len = ready; /* the others have moved, with their references */
    return changes;
}

struct gdb_jit_losses gdb_jit_watcher_finish(struct gdb_jit_watcher *watcher)
{
    if (watcher->thread) {
        eventfd_write(watcher->stop_fd, 1);
        g_thread_join(watcher->thread);
    }
    struct gdb_jit_losses losses = watcher->losses;
    file_close(&watcher->stop_fd);
    gdb_jit_breakpoint_destroy(watcher->breakpoint);
    gdb_jit_registry_destroy(watcher->registry);
    g_array_unref(watcher->hits);
    g_array_unref(watcher->changes);
    g_ptr_array_unref(watcher->unlinked);
    g_mutex_clear(&watcher->lock);
    g_free(watcher);
    return losses;
}
