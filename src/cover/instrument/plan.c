#include "cover/instrument/plan.h"

void plan_init(struct plan *plan, const struct program *program, bool has_counts)
{
    map_values_init(&plan->values, has_counts);
    plan->sites = g_malloc0_n(program->blocks->len + 1, sizeof *plan->sites);
    plan->probes = g_malloc0(program->blocks->len + 1);
}

void plan_clear(struct plan *plan)
{
    map_values_clear(&plan->values);
    g_free(plan->sites);
    g_free(plan->probes);
}

void plan_add_probe(struct plan *plan, uint32_t block, enum site site)
{
    plan->sites[block][site] = map_values_add_counter(&plan->values);
    plan->probes[block] |= 1 << site;
}

void plan_entries(struct plan *plan, const struct program *program)
{
    for (uint32_t i = 0; i < program->blocks->len; i++)
        if (program_block(program, i)->is_entry)
            plan_add_probe(plan, i, SITE_ENTRY);
}
