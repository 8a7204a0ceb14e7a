/*
 * Why a search is right without a lock. Nodes and blocks are reused but never change their type, so
 * any pointer that a search reads is safe to follow. The path to a registered function is never
 * taken away: a node is freed only when empty, and a block moves down by one store. A search may
 * stray into a node or block that has been reused elsewhere; it notices that these no longer belong
 * under the slot that led to them, and passes over them.
 */
#include "index.h"

#include "shared_word.h"

#define ROOT_SHIFT 58
#define DEPTH 11
#define NODE_TAG 1

struct search {
    const struct jitscope_block *ignored;
    struct index_match *match;
};

/* Shifts run 58, 52, ..., 4, 0, so that functions aligned to 16 bytes never need the last level. */
static unsigned shift_below(unsigned shift)
{
    return shift > INDEX_BITS ? shift - INDEX_BITS : 0;
}

static unsigned slot_number(uint64_t address, unsigned shift)
{
    return address >> shift & ((1 << INDEX_BITS) - 1);
}

/* Of the node below the slot that `address` takes at `shift`: that slot's first address, marked. */
static uint64_t identity_below(uint64_t address, unsigned shift)
{
    return (address >> shift << 1 | 1) << (shift - 1);
}

static struct index_node *node_in(uintptr_t slot)
{
    return slot & NODE_TAG ? (struct index_node *)(slot - NODE_TAG) : NULL;
}

static bool try_block(const struct search *search, const struct jitscope_block *block,
                      uint64_t lowest, uint64_t highest)
{
    struct index_match *match = search->match;
    match->block = block;
    match->sequence = SHARED_LOAD(block->entry.sequence);
    match->start = SHARED_LOAD(block->entry.address);
    match->size = SHARED_LOAD(block->entry.code_size);
    return match->sequence && match->sequence == SHARED_LOAD(block->entry.sequence) &&
           match->start >= lowest && match->start <= highest && block != search->ignored;
}

/* The function with the greatest start that is not above `highest`, which lies under `node`. */
static bool search_node(const struct search *search, const struct index_node *node, unsigned shift,
                        uint64_t highest)
{
    unsigned first = slot_number(highest, shift);
    uint64_t candidates = SHARED_LOAD(node->occupied) & (UINT64_MAX >> (63 - first));
    while (candidates) {
        unsigned number = 63 - __builtin_clzll(candidates);
        candidates -= UINT64_C(1) << number;
        uint64_t low = ((highest >> shift) - (first - number)) << shift;
        uint64_t high = number == first ? highest : low + ((UINT64_C(1) << shift) - 1);

        uintptr_t slot = SHARED_LOAD(node->slots[number]);
        const struct index_node *child = node_in(slot);
        if (child) {
            if (shift && SHARED_LOAD(child->identity) == identity_below(low, shift) &&
                search_node(search, child, shift_below(shift), high))
                return true;
        } else if (slot && try_block(search, (const void *)slot, low, high)) {
            return true;
        }
    }
    return false;
}

/* Most answers are in the lowest node on the path, which a loop reaches sooner than recursion. */
static bool search_index(const struct search *search, const struct index *index, uint64_t highest)
{
    const struct index_node *node = &index->root;
    unsigned shift = ROOT_SHIFT;
    for (; shift; shift = shift_below(shift)) {
        const struct index_node *child =
            node_in(SHARED_LOAD(node->slots[slot_number(highest, shift)]));
        if (!child || SHARED_LOAD(child->identity) != identity_below(highest, shift))
            break;
        node = child;
    }
    return search_node(search, node, shift, highest) ||
           search_node(search, &index->root, ROOT_SHIFT, highest);
}

bool index_find(const struct index *index, uint64_t address, struct index_match *match)
{
    struct search search = {.match = match};
    return search_index(&search, index, address) && address - match->start < match->size;
}

bool index_overlaps(const struct index *index, uint64_t start, uint64_t size,
                    const struct jitscope_block *ignored)
{
    struct index_match match;
    struct search search = {.ignored = ignored, .match = &match};
    return search_index(&search, index, start + size - 1) && match.start + match.size > start;
}

static void free_node(struct index *index, struct index_node *node)
{
    node->next_free = index->free;
    index->free = node;
    index->free_count++;
}

bool index_reserve(struct index *index)
{
    while (index->free_count < DEPTH) {
        struct index_node *node = arena_reserve(&index->arena, sizeof *node);
        if (!node)
            return false;
        arena_commit(&index->arena, sizeof *node);
        free_node(index, node);
    }
    return true;
}

static void fill_slot(struct index_node *node, unsigned number, uintptr_t content)
{
    SHARED_STORE(node->slots[number], content);
    SHARED_STORE(node->occupied, node->occupied | UINT64_C(1) << number);
}

/* Replaces the block in `slot` with a node that holds it, and returns the node. */
static struct index_node *push_down(struct index *index, uintptr_t *slot, unsigned shift)
{
    struct index_node *node = index->free;
    index->free = node->next_free;
    index->free_count--;

    uint64_t start = ((const struct jitscope_block *)*slot)->entry.address;
    SHARED_STORE(node->identity, identity_below(start, shift));
    fill_slot(node, slot_number(start, shift_below(shift)), *slot);
    SHARED_STORE(*slot, (uintptr_t)node + NODE_TAG);
    return node;
}

void index_insert(struct index *index, struct jitscope_block *block)
{
    uint64_t start = block->entry.address;
    struct index_node *node = &index->root;
    unsigned shift = ROOT_SHIFT;
    for (uintptr_t *slot; *(slot = &node->slots[slot_number(start, shift)]);) {
        node = node_in(*slot);
        if (!node)
            node = push_down(index, slot, shift);
        shift = shift_below(shift);
    }
    fill_slot(node, slot_number(start, shift), (uintptr_t)block);
}

void index_remove(struct index *index, const struct jitscope_block *block)
{
    struct index_node *path[DEPTH];
    unsigned numbers[DEPTH];
    size_t depth = 0;
    unsigned shift = ROOT_SHIFT;
    for (struct index_node *node = &index->root; node; shift = shift_below(shift)) {
        path[depth] = node;
        numbers[depth] = slot_number(block->entry.address, shift);
        node = node_in(node->slots[numbers[depth++]]);
    }
    while (depth--) {
        struct index_node *node = path[depth];
        SHARED_STORE(node->occupied, node->occupied & ~(UINT64_C(1) << numbers[depth]));
        SHARED_STORE(node->slots[numbers[depth]], 0);
        if (node->occupied || depth == 0)
            break;
        free_node(index, node);
    }
}

void index_prefetch(const struct index *index, uint64_t start)
{
    /* The levels above the one for a kilobyte of code are small enough to stay in the cache. */
    const unsigned leaf_shift = 4;
    const struct index_node *node = &index->root;
    for (unsigned shift = ROOT_SHIFT; node && shift > leaf_shift; shift -= INDEX_BITS)
        node = node_in(node->slots[slot_number(start, shift)]);
    if (node) {
        __builtin_prefetch(&node->occupied, 1);
        __builtin_prefetch(&node->slots[slot_number(start, leaf_shift)], 1);
    }
}
