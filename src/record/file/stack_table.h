/* Gives each stack a number, and sends on only the frames that are new. */
#pragma once

#include "record/sink.h"
#include "record/write/write_batch.h"

/* All zeros is an empty one. */
struct stack_table {
    struct id_table sites, stacks, codes;
    uint32_t site_count, stack_count;
    uint32_t restarts;
};

/* A thread's last stack. The next one mostly shares its outer frames, which then need no lookup. */
struct stack_trail {
    GArray *steps;
    bool is_whole;
    uint32_t restarts;
};

uint32_t stack_table_intern(struct stack_table *table, const struct sink_stack *stack,
                            struct stack_trail *trail, struct write_batch *write_batch);

/* Starts the numbers again. */
void stack_table_restart(struct stack_table *table);

void stack_table_clear(struct stack_table *table);
void stack_trail_clear(struct stack_trail *trail);
