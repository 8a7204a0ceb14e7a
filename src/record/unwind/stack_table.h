/* Gives each stack a number, and sends on only the frames that are new. */
#pragma once

#include "record/write_batch.h"
#include "unwind/unwind.h"

/* All zeros is an empty one. */
struct stack_table {
    struct id_table sites, stacks;
    uint32_t image_count, site_count, stack_count;
    uint32_t earlier_files;
};

/* A thread's last stack. The next one mostly shares its outer frames, which then need no lookup. */
struct stack_trail {
    GArray *steps;
    bool is_whole;
};

struct stack_request {
    const GArray *frames; /* of struct unwind_frame, innermost first */
    size_t kernel_frames; /* how many of those are the kernel's */
    bool is_whole;
    const struct address_space *space;
};

uint32_t stack_table_intern(struct stack_table *table, const struct stack_request *request,
                            struct stack_trail *trail, struct write_batch *write_batch);

/* Starts the numbers again, for the next file of a series. Clear every trail too. */
void stack_table_restart(struct stack_table *table);

void stack_table_clear(struct stack_table *table);
void stack_trail_clear(struct stack_trail *trail);
