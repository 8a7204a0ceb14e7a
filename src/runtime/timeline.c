#include "runtime/timeline.h"

#include "base/containers/search.h"
#include "runtime/host_state.h"

enum {
    LOOK_AHEAD_CHANGES = 256,
    MAX_UNKNOWN_ADDRESSES = 1 << 20
};

struct change {
    uint64_t time, order;
    uint64_t start, end;
    struct code *code; /* NULL to empty the range */
};

struct timeline {
    GTree *pending; /* of struct change */
    uint64_t order;
    struct range_map *unknown; /* addresses that were sampled without a name */
    size_t unknown_count;
    bool has_advanced;
};

static int compare_changes(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct change *left = a, *right = b;
    return COMPARE(left->time, right->time) ?: COMPARE(left->order, right->order);
}

static void free_change(void *change)
{
    image_release(((struct change *)change)->code);
    g_free(change);
}

struct timeline *timeline_create(void)
{
    struct timeline *timeline = g_new0(struct timeline, 1);
    timeline->pending = g_tree_new_full(compare_changes, NULL, free_change, NULL);
    timeline->unknown = range_map_create(NULL, NULL);
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    g_tree_destroy(timeline->pending);
    range_map_destroy(timeline->unknown);
    g_free(timeline);
}

void timeline_note_unknown(struct runtime_process *process, uint64_t address)
{
    struct timeline *timeline = process->state->timeline;
    if (timeline->unknown_count < MAX_UNKNOWN_ADDRESSES &&
        !range_map_find(timeline->unknown, address)) {
        range_map_insert(timeline->unknown, address, address + 1, timeline);
        timeline->unknown_count++;
    }
}

/* Forgets the unknown addresses in the range, and returns whether there were any. */
static bool claim_unknown(struct timeline *timeline, uint64_t start, uint64_t end)
{
    size_t before = timeline->unknown_count;
    for (const struct range *range = range_map_next(timeline->unknown, start);
         range && range->start < end; range = range_map_next(timeline->unknown, range->end))
        timeline->unknown_count--;
    if (timeline->unknown_count == before)
        return false;
    range_map_remove(timeline->unknown, start, end);
    return true;
}

static void announce(struct runtime_process *process, struct code *code, bool is_late)
{
    const struct runtime_listener *listener = &process->host->listener;
    process->state->loads++;
    if (listener->loaded)
        listener->loaded(listener->context, process, code, is_late);
}

static bool are_twins(const struct code *code, const struct code *other)
{
    return code && other && code->address == other->address && code->size == other->size;
}

/* Takes the range from its holder before `time`. Returns whether that was sampled since. */
static bool take_range(struct runtime_process *process, const struct change *change)
{
    const struct runtime_listener *listener = &process->host->listener;
    bool was_sampled = false;
    uint64_t start = change->start;
    for (uint64_t at = start; at < change->end;) {
        const struct range *held = range_map_next(process->space.codes->map, at);
        if (!held || held->start >= change->end)
            break;
        struct code *old = held->value;
        at = held->end;
        bool is_outranked =
            are_twins(old, change->code) && old->authority < change->code->authority;
        if (old->load_time > change->time && !is_outranked) {
            /* It arrived first but came later, so it stays. */
            address_space_place(&process->space, start, MAX(start, held->start), change->code);
            start = at;
            continue;
        }
        was_sampled |= old->last_sampled > change->time;
        bool loses_entry = old->address >= MAX(change->start, held->start);
        if (loses_entry && listener->unloaded)
            listener->unloaded(listener->context, old, change->time);
    }
    if (start < change->end)
        address_space_place(&process->space, start, change->end, change->code);
    return was_sampled;
}

static void apply(struct runtime_process *process, const struct change *change)
{
    const struct code *held = address_space_code(&process->space, change->start);
    if (are_twins(held, change->code) && held->authority > change->code->authority)
        return;
    bool is_late = take_range(process, change);
    if (change->code) {
        is_late |= claim_unknown(process->state->timeline, change->start, change->end) &&
                   !change->code->is_punctual;
        /* It takes over samples, of which its successor may in turn claim the later ones. */
        if (is_late)
            change->code->last_sampled = process->time;
        announce(process, change->code, is_late);
    }
}

static void submit(struct runtime_process *process, struct change change)
{
    struct timeline *timeline = process->state->timeline;
    if (change.time <= process->time) {
        apply(process, &change);
        return;
    }
    change.order = timeline->order++;
    image_retain(change.code);
    g_tree_insert(timeline->pending, g_memdup2(&change, sizeof change), NULL);
}

static uint64_t end_of(const struct code *code)
{
    return code->address + MIN(code->size, UINT64_MAX - code->address);
}

void runtime_publish(struct runtime_process *process, struct code *code)
{
    submit(process, (struct change){code->load_time, 0, code->address, end_of(code), code});
}

void runtime_publish_early(struct runtime_process *process, struct code *code)
{
    submit(process, (struct change){MIN(code->load_time, process->time), 0, code->address,
                                    end_of(code), code});
}

void runtime_announce(struct runtime_process *process, struct code *code)
{
    announce(process, code, false);
}

void runtime_retire(struct runtime_process *process, uint64_t start, uint64_t end, uint64_t time)
{
    submit(process, (struct change){.time = time, .start = start, .end = end});
}

void runtime_publish_in_gaps(struct runtime_process *process, struct code *code)
{
    bool is_placed = false, is_late = false;
    for (uint64_t at = code->address, end = end_of(code); at < end;) {
        const struct range *held = range_map_next(process->space.codes->map, at);
        uint64_t gap_end = held ? MIN(held->start, end) : end, next = held ? held->end : end;
        if (at < gap_end) {
            address_space_place(&process->space, at, gap_end, code);
            is_late |= claim_unknown(process->state->timeline, at, gap_end);
            is_placed = true;
        }
        at = next;
    }
    if (is_placed)
        announce(process, code, is_late);
}

static void apply_pending(struct runtime_process *process, struct change *change)
{
    g_tree_steal(process->state->timeline->pending, change);
    apply(process, change);
    free_change(change);
}

bool timeline_has_advanced(const struct runtime_process *process)
{
    return process->state->timeline->has_advanced;
}

static gboolean take_first(void *change, G_GNUC_UNUSED void *value, void *first)
{
    *(struct change **)first = change;
    return true;
}

static struct change *first_pending(const struct timeline *timeline)
{
    struct change *first = NULL;
    g_tree_foreach(timeline->pending, take_first, &first);
    return first;
}

void timeline_advance(struct runtime_process *process)
{
    process->state->timeline->has_advanced = true;
    for (struct change *change; (change = first_pending(process->state->timeline));) {
        if (change->time > process->time)
            break;
        apply_pending(process, change);
    }
}

struct look_ahead {
    uint64_t address;
    int left;
    struct change *found;
};

static gboolean look_at(void *key, G_GNUC_UNUSED void *value, void *context)
{
    struct change *change = key;
    struct look_ahead *look = context;
    if (change->code && !change->code->is_punctual && look->address >= change->start &&
        look->address < change->end)
        look->found = change;
    return look->found || --look->left == 0;
}

bool timeline_look_ahead(struct runtime_process *process, uint64_t address)
{
    struct look_ahead look = {address, LOOK_AHEAD_CHANGES, NULL};
    g_tree_foreach(process->state->timeline->pending, look_at, &look);
    if (look.found)
        apply_pending(process, look.found);
    return look.found;
}
