/* Bounds what one thread has queued for another, by making the first wait. */
#pragma once

#include <glib.h>

struct byte_budget {
    size_t limit, used;
    GMutex lock;
    GCond freed;
};

void byte_budget_init(struct byte_budget *budget, size_t limit);
void byte_budget_clear(struct byte_budget *budget);

/* Waits while the limit is exceeded. So an item of any size gets through. */
void byte_budget_take(struct byte_budget *budget, size_t size);
void byte_budget_give_back(struct byte_budget *budget, size_t size);
