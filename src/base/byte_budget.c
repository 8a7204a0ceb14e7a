#include "base/byte_budget.h"

#include "base/lock.h"

void byte_budget_init(struct byte_budget *budget, size_t limit)
{
    *budget = (struct byte_budget){.limit = limit};
    g_mutex_init(&budget->lock);
    g_cond_init(&budget->freed);
}

void byte_budget_clear(struct byte_budget *budget)
{
    g_mutex_clear(&budget->lock);
    g_cond_clear(&budget->freed);
}

void byte_budget_take(struct byte_budget *budget, size_t size)
{
    AUTO_LOCK(&budget->lock);
    while (budget->used > budget->limit)
        g_cond_wait(&budget->freed, &budget->lock);
    budget->used += size;
}

void byte_budget_give_back(struct byte_budget *budget, size_t size)
{
    AUTO_LOCK(&budget->lock);
    budget->used -= size;
    g_cond_signal(&budget->freed);
}
