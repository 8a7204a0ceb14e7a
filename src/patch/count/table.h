/* The counters of one process, in memory that it shares with us and that outlives it. */
#pragma once

#include "arch/counting.h"
#include "patch/apply/guard.h"
#include "patch/apply/hold.h"

struct counter_table {
    struct extent range; /* empty until it is mapped */
    bool has_lanes;
    int fd;
    uint32_t used; /* bytes of a lane */
};

enum guard_result counter_table_map(struct counter_table *table, struct hold *hold, GError **error);
/* No probe may be left that uses it. */
enum guard_result counter_table_unmap(struct counter_table *table, struct hold *hold,
                                      GError **error);
void counter_table_clear(struct counter_table *table);

/* Sets the place of the first of `count` new counters. False if it is full. */
bool counter_table_take(struct counter_table *table, size_t count, struct counter_place *first);

/* Sets `sums` to what all threads have counted so far in a run of counters. */
void counter_table_read(const struct counter_table *table, struct counter_place first, size_t count,
                        uint64_t *sums);
