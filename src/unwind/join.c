#include "unwind/join.h"

#include "base/clock.h"
#include "base/containers/search.h"

enum {
    OVERLAP = 2048, /* how much of the sample's own copy a snapshot must agree with */
    MAX_SNAPSHOTS = 64,
    MAX_SNAPSHOT_SIZE = 8 << 20,
    MAX_KEPT_BYTES = 16 << 20,
    WARM_UP_SNAPSHOTS = 12,
    SNAPSHOTS_FOR_EACH_BLIP =
        1000, /* a blip is a change so brief that a snapshot only just caught it */
    REMEMBERED_SNAPSHOTS = 16384,
    SNAPSHOTS_FOR_EACH_CHANGE = 10,
    MAX_STEADINESS = 40,
};

#define CALM_INTERVAL MILLISECOND
#define ALERT_INTERVAL (200 * MICROSECOND)
#define LONGEST_ABSENCE (100 * MILLISECOND)
#define ALERT_TIME SECOND
#define IDLE_TIME (200 * MILLISECOND)

struct snapshot {
    uint64_t began, ended;
    struct stack_copy stack;
    uint64_t chain_serial; /* the chain for which `agrees_from` was worked out */
    uint64_t agrees_from;
};

/* A whole stack that we once walked, and the words that it rests on. */
struct chain {
    uint64_t serial;
    GArray *frames, *words;
    uint64_t overlap_start;
    uint64_t last_held, first_missed, last_missed; /* by our snapshots */
};

struct join {
    GQueue snapshots;       /* newest first */
    struct chain chains[2]; /* the last used first */
    uint64_t serial;
    uint64_t low, high; /* what a snapshot covers; `high` is 0 until a root has been reached */
    uint64_t last_needed, last_change, next_poll;
    uint64_t shortest_absence; /* of a chain that came back */
    unsigned snapshot_count, blips;
    /*
     * Snapshots at a thread that is not running prove nothing, and make a brief absence seem long.
     * This rises for each snapshot after a sample that showed no change, and falls further for the
     * others.
     */
    int steadiness;
    uint64_t last_telling_snapshot;
};

static void release_frame(void *frame)
{
    image_release(((struct unwind_frame *)frame)->image);
}

struct join *join_create(void)
{
    struct join *join = g_new0(struct join, 1);
    join->shortest_absence = LONGEST_ABSENCE;
    for (size_t i = 0; i < G_N_ELEMENTS(join->chains); i++) {
        join->chains[i].frames = g_array_new(false, false, sizeof(struct unwind_frame));
        join->chains[i].words = g_array_new(false, false, sizeof(struct stack_word));
        g_array_set_clear_func(join->chains[i].frames, release_frame);
    }
    return join;
}

static void free_snapshot(void *snapshot)
{
    g_free((void *)((struct snapshot *)snapshot)->stack.bytes);
    g_free(snapshot);
}

void join_destroy(struct join *join)
{
    if (!join)
        return;
    g_queue_clear_full(&join->snapshots, free_snapshot);
    for (size_t i = 0; i < G_N_ELEMENTS(join->chains); i++) {
        g_array_unref(join->chains[i].frames);
        g_array_unref(join->chains[i].words);
    }
    g_free(join);
}

/* Whether the snapshot has each word of the chain from `address` up. */
static bool agrees(struct snapshot *snapshot, const struct chain *chain, uint64_t address)
{
    if (snapshot->chain_serial != chain->serial) {
        snapshot->chain_serial = chain->serial;
        snapshot->agrees_from = 0;
        for (size_t i = chain->words->len; i-- > 0 && !snapshot->agrees_from;) {
            const struct stack_word *word = &g_array_index(chain->words, struct stack_word, i);
            uint64_t value;
            if (!stack_copy_read(&snapshot->stack, word->address, &value) || value != word->value)
                snapshot->agrees_from = word->address + 1;
        }
    }
    return snapshot->agrees_from <= address;
}

static bool read_call(const struct target *target, uint64_t return_address, uint64_t *callee)
{
    uint8_t bytes[ARCH_LONGEST_CALL];
    return_address = arch_code_address(arch_host(), return_address);
    if (!target_read(target, return_address - sizeof bytes, bytes, sizeof bytes) ||
        !arch_host()->ends_in_call(bytes))
        return false;
    *callee = arch_host()->call_target(bytes, return_address);
    return true;
}

/*
 * A thread that has climbed out of its deep calls leaves them lying on the stack. No sample taken
 * then could be joined to them. They are known by a return address that is gone, or that now
 * belongs to a call to some other function.
 */
static bool shows_leftovers(const struct snapshot *snapshot, const struct chain *chain,
                            const struct target *target)
{
    for (size_t i = 0; i < chain->words->len; i++) {
        const struct stack_word *word = &g_array_index(chain->words, struct stack_word, i);
        uint64_t value, old_callee, new_callee;
        if (word->address < chain->overlap_start ||
            !stack_copy_read(&snapshot->stack, word->address, &value) || value == word->value)
            continue;
        return read_call(target, word->value, &old_callee) && old_callee &&
               (!read_call(target, value, &new_callee) || (new_callee && new_callee != old_callee));
    }
    return false;
}

/* Learns how briefly a chain can be away, which bounds the gap between snapshots that we can trust.
 */
static void observe(struct join *join, struct chain *chain, struct snapshot *snapshot,
                    const struct target *target)
{
    if (!agrees(snapshot, chain, chain->overlap_start)) {
        if (!chain->first_missed && shows_leftovers(snapshot, chain, target))
            return;
        if (!chain->first_missed)
            join->last_change = chain->first_missed = snapshot->began;
        chain->last_missed = snapshot->began;
        return;
    }
    if (chain->first_missed && chain->last_held) {
        uint64_t at_least = chain->last_missed - chain->first_missed;
        uint64_t at_most = snapshot->ended - chain->last_held;
        /* Snapshots that came late cannot show that it was away for longer than they saw. */
        uint64_t absence = at_most < LONGEST_ABSENCE / 2 ? at_least : (at_least + at_most) / 2;
        if (absence < CALM_INTERVAL / 2)
            join->blips++;
        else
            join->shortest_absence = MIN(join->shortest_absence, absence);
    }
    chain->first_missed = 0;
    chain->last_held = snapshot->began;
}

static struct snapshot *take_snapshot(struct join *join, const struct target *target)
{
    size_t size = join->high > join->low ? join->high - join->low : MAX_SNAPSHOT_SIZE;
    size = MIN(size, MAX_SNAPSHOT_SIZE);
    struct snapshot *snapshot = NULL;
    while (join->snapshots.length >= MIN(MAX_SNAPSHOTS, MAX_KEPT_BYTES / size)) {
        g_clear_pointer(&snapshot, free_snapshot);
        snapshot = g_queue_pop_tail(&join->snapshots);
    }
    uint8_t *bytes = g_realloc(snapshot ? (void *)snapshot->stack.bytes : NULL, size);
    snapshot = snapshot ? snapshot : g_new(struct snapshot, 1);
    *snapshot =
        (struct snapshot){.began = clock_now(), .stack = {.start = join->low, .bytes = bytes}};
    snapshot->stack.size = target_read_some(target, join->low, bytes, size);
    snapshot->ended = clock_now();
    g_queue_push_head(&join->snapshots, snapshot);

    join->snapshot_count += join->serial > 0;
    if (join->snapshot_count == REMEMBERED_SNAPSHOTS) {
        join->snapshot_count /= 2;
        join->blips /= 2;
        join->shortest_absence = MIN(2 * join->shortest_absence, LONGEST_ABSENCE);
    }
    for (size_t i = G_N_ELEMENTS(join->chains); i-- > 0;)
        if (join->chains[i].serial)
            observe(join, &join->chains[i], snapshot, target);
    bool is_alert = snapshot->ended - join->last_change < ALERT_TIME;
    uint64_t rest = MIN(3 * (snapshot->ended - snapshot->began), 2 * CALM_INTERVAL);
    join->next_poll = snapshot->ended + MAX(is_alert ? ALERT_INTERVAL : CALM_INTERVAL, rest);
    return snapshot;
}

uint64_t join_watch(struct join *join, const struct target *target)
{
    uint64_t now = clock_now();
    if (now - join->last_needed > IDLE_TIME) {
        g_queue_clear_full(&join->snapshots, free_snapshot);
        return 0;
    }
    if (now >= join->next_poll)
        take_snapshot(join, target);
    return join->next_poll;
}

static bool find_snapshots_around(struct join *join, const struct unwind_walk *walk,
                                  struct snapshot **before, struct snapshot **after)
{
    *after = g_queue_peek_head(&join->snapshots);
    if (!*after || (*after)->began < walk->time)
        *after = take_snapshot(join, walk->space->target);
    for (GList *link = join->snapshots.head; link; link = link->next) {
        *before = link->data;
        if ((*before)->ended <= walk->time)
            return true;
        if ((*before)->began >= walk->time)
            *after = *before;
    }
    return false;
}

/* How many of the chain's frames the walk has covered, if its outer frames are the chain's. */
static size_t match(const struct chain *chain, const struct unwind_walk *walk, uint64_t overlap)
{
    const struct unwind_frame *known = (const void *)chain->frames->data;
    const struct unwind_frame *walked = (const void *)walk->frames->data;
    size_t own = walk->frames->len;
    size_t covered = SEARCH_COUNT(chain->frames->len, i, known[i].sp <= walked[own - 1].sp);
    for (size_t other = covered; own > 0; own--, other--) {
        /* The innermost pc moves all the time. It matters only if it is all that we have. */
        bool pc_matters = own > 1 || walk->frames->len == 1;
        if (other == 0 || known[other - 1].sp != walked[own - 1].sp ||
            (pc_matters && known[other - 1].pc != walked[own - 1].pc))
            return 0;
        if (walked[own - 1].sp < overlap)
            break;
    }
    return covered;
}

static void promote_other_chain(struct join *join)
{
    struct chain other = join->chains[1];
    join->chains[1] = join->chains[0];
    join->chains[0] = other;
}

/* Walks the sample again, going on into the snapshot where its copy ends. */
static bool make_chain(struct join *join, const struct unwind_walk *start,
                       const struct snapshot *snapshot, uint64_t overlap)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct unwind_frame));
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(struct stack_word));
    struct unwind_walk walk = *start;
    walk.frames = frames;
    walk.words = words;
    walk.beyond = snapshot->stack;
    if (!unwind_stack(&walk)) {
        if (walk.ran_out)
            join->high = 0;
        return false;
    }
    join->high = MAX(join->high, walk.high_end);
    for (size_t i = 0; i < frames->len; i++)
        image_retain(g_array_index(frames, struct unwind_frame, i).image);
    g_array_set_clear_func(frames, release_frame);

    promote_other_chain(join);
    g_array_unref(join->chains[0].frames);
    g_array_unref(join->chains[0].words);
    join->chains[0] = (struct chain){++join->serial, g_steal_pointer(&frames),
                                     g_steal_pointer(&words), .overlap_start = overlap};
    return true;
}

/* Whether every snapshot has shown the chain for this long, up to `last`. */
static bool has_held(struct join *join, const struct snapshot *last, uint64_t overlap,
                     uint64_t time)
{
    for (GList *link = g_queue_find(&join->snapshots, last);
         link && agrees(link->data, &join->chains[0], overlap); link = link->next)
        if (last->began - ((struct snapshot *)link->data)->began >= time)
            return true;
    return false;
}

static bool is_trusted(struct join *join, const struct snapshot *before,
                       const struct snapshot *after, uint64_t overlap)
{
    uint64_t gap = after->ended - before->began;
    return join->steadiness >= WARM_UP_SNAPSHOTS &&
           join->blips * SNAPSHOTS_FOR_EACH_BLIP <= join->snapshot_count &&
           gap <= join->shortest_absence / 2 && has_held(join, before, overlap, gap / 2);
}

static void count_telling_snapshot(struct join *join, const struct snapshot *snapshot,
                                   bool is_unchanged)
{
    join->last_telling_snapshot = snapshot->began;
    join->steadiness += is_unchanged ? 1 : -SNAPSHOTS_FOR_EACH_CHANGE;
    join->steadiness = CLAMP(join->steadiness, -MAX_STEADINESS, MAX_STEADINESS);
}

bool join_finish(struct join *join, const struct unwind_walk *start, struct unwind_walk *walk)
{
    uint64_t overlap = walk->stack.start + walk->stack.size - MIN(walk->stack.size, OVERLAP);
    join->low = walk->stack.start;
    join->last_needed = clock_now();
    struct snapshot *before, *after;
    if (!find_snapshots_around(join, walk, &before, &after)) {
        /* Until the root is known, snapshots are so large and few that none is old enough. */
        if (!join->high)
            make_chain(join, start, after, overlap);
        return false;
    }

    bool is_telling = join->serial && after->began > join->last_telling_snapshot;
    size_t covered = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(join->chains) && !covered; i++) {
        if (join->chains[i].serial && agrees(after, &join->chains[i], overlap))
            covered = match(&join->chains[i], walk, overlap);
        if (covered && i > 0)
            promote_other_chain(join);
    }
    if (!covered && make_chain(join, start, after, overlap))
        covered = match(&join->chains[0], walk, overlap);

    const struct chain *chain = &join->chains[0];
    bool is_unchanged = covered && agrees(after, chain, overlap) && agrees(before, chain, overlap);
    if (is_telling)
        count_telling_snapshot(join, after, is_unchanged);
    if (!is_unchanged || !is_trusted(join, before, after, overlap))
        return false;
    /* The last frame is taken from the chain too: a runtime could not finish describing it. */
    g_array_set_size(walk->frames, walk->frames->len - 1);
    g_array_append_vals(walk->frames,
                        &g_array_index(chain->frames, struct unwind_frame, covered - 1),
                        chain->frames->len - covered + 1);
    return true;
}
