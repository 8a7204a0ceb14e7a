#include "record/unwind/deep_stack.h"

#include "base/clock.h"
#include "base/containers/each.h"
#include "unwind/memo.h"

/* Reading a process's mappings holds it up. */
#define SEARCH_INTERVAL (20 * MILLISECOND)
#define RETRY_INTERVAL (10 * SECOND)

enum {
    SLACK = 16 << 10, /* below the deepest frame so far */
    LARGEST_ROOT_FRAME = 4096,
    MOST_FAILURES = 1000,
    /* Captures make all of a thread's samples dearer, so they begin at three cuts in so many. */
    CUT_SCORE = 100,
};

void deep_stack_clear(struct deep_stack *deep, pid_t tid)
{
    if (deep->threads)
        deep_threads_remove(deep->threads, tid);
    g_clear_pointer(&deep->memo, walk_memo_destroy);
    *deep = (struct deep_stack){0};
}

static void note_root(struct deep_stack *deep, const struct unwind_walk *walk)
{
    uint64_t last = unwind_current(walk)->sp;
    uint64_t root = walk->other_stack ? last + LARGEST_ROOT_FRAME : MAX(last, walk->high_end);
    if (!deep->threads) {
        deep->extent.root = root;
    } else if (root > deep->extent.low && root + LARGEST_ROOT_FRAME < deep->extent.root) {
        /* It was the end of the mapping, which may be far beyond the stack. */
        deep->extent.root = root;
        deep_threads_set(deep->threads, walk->tid, deep->extent);
    }
}

bool deep_stack_unwind(struct deep_stack *deep, struct unwind_walk *walk, enum stack_origin origin)
{
    if (deep->extent.moves)
        return unwind_stack(walk);
    bool is_captured = origin == STACK_CAPTURED;
    deep->cut_score -= deep->cut_score > 0;
    if (is_captured && !deep->memo)
        deep->memo = walk_memo_create();
    bool is_whole = is_captured ? walk_memo_unwind(deep->memo, walk) : unwind_stack(walk);
    if (is_whole)
        note_root(deep, walk);
    if (is_captured)
        deep->failures = is_whole ? 0 : deep->failures + 1;
    if (deep->failures == MOST_FAILURES) {
        deep_stack_clear(deep, walk->tid);
        deep->next_try = walk->time + RETRY_INTERVAL;
    }
    return is_whole;
}

/* The mapping that holds the address; empty if we cannot read it. */
static struct map_entry find_mapping(const struct target *target, uint64_t address)
{
    if (!target_read(target, address, &(uint8_t){0}, 1))
        return (struct map_entry){0};
    g_autoptr(GArray) entries = maps_read(target->pid);
    FOR_EACH_IN (entries, struct map_entry, entry)
        if (address >= entry->start && address < entry->end)
            return (struct map_entry){.start = entry->start, .end = entry->end};
    return (struct map_entry){0};
}

static bool holds(struct stack_extent extent, uint64_t address)
{
    return extent.root - address <= DEEP_LARGEST_CAPTURE;
}

void deep_stack_note_cut(struct deep_stack *deep, struct deep_threads *threads,
                         const struct unwind_walk *walk, enum stack_origin origin)
{
    deep->cut_score = MIN(deep->cut_score + CUT_SCORE, 3 * CUT_SCORE);
    bool is_repeated = deep->cut_score > 2 * CUT_SCORE;
    if ((!is_repeated && !deep->threads) || walk->time < deep->next_try || deep->extent.moves)
        return;

    /* A handler on the thread's own stack only seems to be on another when the copy ends there. */
    uint64_t sp = walk->stack.start, address = walk->other_stack ?: sp;
    bool has_other = walk->other_stack && (address < sp || address - sp > walk->stack.size + SLACK);
    address = has_other ? address : sp;
    struct stack_extent *extent = &deep->extent;
    bool was_covered =
        origin == STACK_CAPTURED && (has_other ? extent->has_other && address >= extent->low
                                               : sp + walk->stack.size >= extent->root);
    if (!deep->threads || has_other || was_covered || !holds(*extent, address)) {
        if (walk->time < deep->next_search)
            return;
        deep->next_search = walk->time + SEARCH_INTERVAL;
        struct map_entry mapping = find_mapping(walk->space->target, address);
        if (!mapping.end)
            return;
        if (was_covered || !holds(*extent, address) || extent->root > mapping.end)
            *extent = (struct stack_extent){
                address, .root = MIN(mapping.end, address + DEEP_LARGEST_CAPTURE)};
        extent->low = deep->threads ? MIN(extent->low, address) : address;
        if (has_other)
            extent->low = MIN(extent->low,
                              MAX(mapping.start, address - SLACK - (extent->root - address) / 2));
    }
    extent->low = MIN(extent->low, address);
    extent->has_other |= has_other;
    deep->threads = threads;
    if (is_repeated || origin == STACK_CAPTURED)
        deep_threads_set(threads, walk->tid, *extent);
}

void deep_stack_note_hole(struct deep_stack *deep, const struct unwind_walk *walk, size_t limit)
{
    if (walk->time < deep->next_touch)
        return;
    deep->next_touch = walk->time + SEARCH_INTERVAL;
    /* To read a page maps it, and the kernel's copies then get past it. */
    size_t size = limit - walk->stack.size;
    g_autofree void *rest = g_malloc(size);
    target_read_some(walk->space->target, walk->stack.start + walk->stack.size, rest, size);
}

void deep_stack_note_script(struct deep_stack *deep, struct deep_threads *threads,
                            const struct unwind_walk *walk, struct script_reader *reader)
{
    if (walk->time < deep->next_request || walk->time < deep->next_try)
        return;
    deep->next_request = walk->time + SEARCH_INTERVAL;
    uint64_t sp = walk->stack.start;
    if (reader->measure) {
        deep->extent = (struct stack_extent){.moves = true};
        deep->threads = threads;
        deep_threads_set(threads, walk->tid, deep->extent);
    } else if (!deep->threads) {
        uint64_t root = deep->extent.root && holds(deep->extent, sp)
                            ? deep->extent.root
                            : find_mapping(walk->space->target, sp).end;
        if (!root)
            return;
        deep->extent = (struct stack_extent){sp, .root = MIN(root, sp + DEEP_LARGEST_CAPTURE)};
        deep->extent.low -= MIN(sp, SLACK);
        deep->threads = threads;
        deep_threads_set(threads, walk->tid, deep->extent);
    }
    deep_threads_set_script(threads, walk->tid, reader);
}
