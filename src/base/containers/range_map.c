#include "base/containers/range_map.h"

#include <stdbool.h>
#include <string.h>

#include "base/containers/search.h"

enum {
    LEAF_CAPACITY = 64
};

struct leaf {
    uint64_t end; /* of its last range; a leaf is never empty */
    size_t count;
    struct range *ranges;
};

struct range_map {
    GArray *leaves;
    void *(*retain)(void *value);
    void (*release)(void *value);
};

struct spot {
    size_t leaf;
    size_t index;
};

static struct leaf *leaf_at(const struct range_map *map, size_t index)
{
    return &g_array_index(map->leaves, struct leaf, index);
}

struct range_map *range_map_create(void *(*retain)(void *value), void (*release)(void *value))
{
    struct range_map *map = g_new(struct range_map, 1);
    *map = (struct range_map){g_array_new(false, false, sizeof(struct leaf)), retain, release};
    return map;
}

void range_map_destroy(struct range_map *map)
{
    if (!map)
        return;
    for (size_t i = 0; i < map->leaves->len; i++) {
        struct leaf *leaf = leaf_at(map, i);
        for (size_t j = 0; map->release && j < leaf->count; j++)
            map->release(leaf->ranges[j].value);
        g_free(leaf->ranges);
    }
    g_array_unref(map->leaves);
    g_free(map);
}

struct range_map *range_map_copy(const struct range_map *map)
{
    struct range_map *copy = range_map_create(map->retain, map->release);
    for (size_t i = 0; i < map->leaves->len; i++) {
        struct leaf leaf = *leaf_at(map, i);
        leaf.ranges = g_memdup2(leaf.ranges, LEAF_CAPACITY * sizeof(struct range));
        for (size_t j = 0; map->retain && j < leaf.count; j++)
            map->retain(leaf.ranges[j].value);
        g_array_append_val(copy->leaves, leaf);
    }
    return copy;
}

/* Finds the first range that ends above `address`, or returns NULL with the spot past the last. */
static struct range *locate(const struct range_map *map, uint64_t address, struct spot *spot)
{
    size_t below = SEARCH_COUNT(map->leaves->len, i, leaf_at(map, i)->end <= address);
    if (below == map->leaves->len) {
        *spot = (struct spot){0};
        if (below > 0)
            *spot = (struct spot){below - 1, leaf_at(map, below - 1)->count};
        return NULL;
    }
    const struct leaf *leaf = leaf_at(map, below);
    *spot = (struct spot){below, SEARCH_COUNT(leaf->count, i, leaf->ranges[i].end <= address)};
    return &leaf->ranges[spot->index];
}

const struct range *range_map_next(const struct range_map *map, uint64_t address)
{
    struct spot spot;
    return locate(map, address, &spot);
}

const struct range *range_map_find(const struct range_map *map, uint64_t address)
{
    const struct range *range = range_map_next(map, address);
    return range && range->start <= address ? range : NULL;
}

static void update_end(struct leaf *leaf)
{
    leaf->end = leaf->ranges[leaf->count - 1].end;
}

static struct leaf *add_leaf(struct range_map *map, size_t index)
{
    struct leaf leaf = {.ranges = g_new(struct range, LEAF_CAPACITY)};
    g_array_insert_val(map->leaves, index, leaf);
    return leaf_at(map, index);
}

static void insert_at(struct range_map *map, struct spot spot, struct range range)
{
    const size_t half = LEAF_CAPACITY / 2;
    struct leaf *leaf = map->leaves->len ? leaf_at(map, spot.leaf) : add_leaf(map, 0);
    if (leaf->count == LEAF_CAPACITY) {
        struct leaf *upper = add_leaf(map, spot.leaf + 1);
        leaf = upper - 1;
        memcpy(upper->ranges, leaf->ranges + half, half * sizeof range);
        leaf->count = upper->count = half;
        update_end(leaf);
        update_end(upper);
        if (spot.index > half) {
            leaf = upper;
            spot.index -= half;
        }
    }
    struct range *slot = &leaf->ranges[spot.index];
    memmove(slot + 1, slot, (leaf->count++ - spot.index) * sizeof range);
    *slot = range;
    update_end(leaf);
}

static void remove_at(struct range_map *map, struct spot spot)
{
    struct leaf *leaf = leaf_at(map, spot.leaf);
    struct range *slot = &leaf->ranges[spot.index];
    void *value = slot->value;
    memmove(slot, slot + 1, (--leaf->count - spot.index) * sizeof *slot);
    if (leaf->count) {
        update_end(leaf);
    } else {
        g_free(leaf->ranges);
        g_array_remove_index(map->leaves, spot.leaf);
    }
    if (map->release)
        map->release(value);
}

/* Frees [start, end) and returns the spot for a range there. */
static struct spot make_room(struct range_map *map, uint64_t start, uint64_t end)
{
    struct spot spot;
    for (struct range *range; (range = locate(map, start, &spot)) && range->start < end;) {
        if (range->start < start) {
            struct range above = {end, range->end, range->value};
            range->end = start;
            update_end(leaf_at(map, spot.leaf));
            if (above.start < above.end) {
                if (map->retain)
                    map->retain(above.value);
                insert_at(map, (struct spot){spot.leaf, spot.index + 1}, above);
            }
        } else if (range->end > end) {
            range->start = end;
        } else {
            remove_at(map, spot);
        }
    }
    return spot;
}

void range_map_remove(struct range_map *map, uint64_t start, uint64_t end)
{
    if (start < end)
        make_room(map, start, end);
}

void range_map_insert(struct range_map *map, uint64_t start, uint64_t end, void *value)
{
    if (start >= end)
        return;
    if (map->retain)
        map->retain(value);
    insert_at(map, make_room(map, start, end), (struct range){start, end, value});
}
